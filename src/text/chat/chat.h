/* A chat request as the text of a prompt, by way of a Jinja template, exactly as transformers renders it. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/span.h"
#include "text/tokenizer.h"

/* Immutable once parsed, and may be shared between threads. Its owner frees the arena, after a failure too. */
struct chat_template {
    struct arena arena;
    const struct node *statements;
};

/* Starts zeroed. */
struct chat_prompt {
    char *text; /* terminated */
    size_t length;
    struct text_range *guarded; /* the bytes that came from the request, in order */
    size_t n_guarded;
    size_t n_shown;   /* the request's characters in it, white space apart */
    bool shows_parts; /* it has a content part printed as data */
};

ingot_status chat_parse(struct span source, struct chat_template *chat_template, ingot_error *err);

/* `request` is OpenAI's. The caller frees the prompt, after a failure too. */
ingot_status chat_render(const struct chat_template *chat_template, const struct chat_settings *settings,
                         const json_t *request, struct chat_prompt *prompt, ingot_error *err);
void chat_prompt_free(struct chat_prompt *prompt);
