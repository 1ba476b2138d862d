/* Why a request is not answered. Each API puts it in its own error object. */
#pragma once

#include "ingot.h"

struct fault {
    unsigned status;  /* HTTP's */
    const char *code; /* a literal such as "context_length_exceeded"; may be NULL */
    char param[64];   /* the field at fault; may be empty */
    char message[640];
};

/* These fill the fault and return false, so that a check can end in `return refuse(...)`. */
__attribute__((format(printf, 4, 5))) bool fail(struct fault *fault, unsigned status, const char *code,
                                                const char *format, ...);
__attribute__((format(printf, 3, 4))) bool refuse(struct fault *fault, const char *param, const char *format,
                                                  ...); /* 400 */
bool fail_no_memory(struct fault *fault);

/* Whether the same request, put another way, might be taken. It must not be if only room was lacking. */
bool is_about_form(const struct fault *fault);

/* For a call into the library that was given the field `param`, which may be NULL. True if `status` is INGOT_OK. */
bool succeeded(ingot_status status, const ingot_error *err, const char *param, struct fault *fault);
