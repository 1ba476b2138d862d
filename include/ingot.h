/* Ingot: LLM inference on Tenstorrent Blackhole and on the CPU.
 *
 * The library never prints or exits. A call that can fail returns a status and, on failure, fills the
 * caller's ingot_error with one line that names the cause. */
#ifndef INGOT_H
#define INGOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INGOT_API __attribute__((visibility("default")))

/* ---- Errors ---- */

typedef enum ingot_status {
    INGOT_OK,
    INGOT_BAD_ARGUMENT, /* the caller asked for something that makes no sense */
    INGOT_BAD_FILE,     /* a file is damaged, or is not what it should be */
    INGOT_UNSUPPORTED,  /* valid, but not something Ingot or this device runs */
    INGOT_TOO_LONG,     /* more tokens than the context holds */
    INGOT_NO_MEMORY,    /* on the host or on the device */
    INGOT_IO,           /* the operating system refused */
    INGOT_DEVICE,       /* the device is absent, refused a step or hung */
} ingot_status;

typedef struct ingot_error {
    ingot_status status;
    char message[512];
} ingot_error;

/* ---- Embedded device programs ---- */

typedef struct ingot_program_image {
    const char *source; /* the kernel's main source file */
    uint32_t processor; /* index within a core */
    const uint8_t *elf; /* the whole ELF file */
    size_t size;
} ingot_program_image;

typedef struct ingot_program {
    const char *name;
    const char *toolchain; /* the compiler and its version */
    const char *arguments; /* compile-time arguments */
    const ingot_program_image *images;
    size_t n_images;
    uint32_t processor_mask; /* bit i: processor i runs */
} ingot_program;

/* The programs compiled into the library, by index; NULL past the last. */
INGOT_API const ingot_program *ingot_program_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
