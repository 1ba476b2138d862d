/* From the tokens of a prompt to an answer, which goes to stdout as it is written, or at the end as JSON. */
#pragma once

#include "input.h"
#include "options.h"

struct answer {
    struct text text;
    uint32_t *tokens; /* without the one that ended it */
    size_t n_tokens;
    ingot_answer_info info; /* unfinished if Ctrl-C stopped it */
    bool fills_context;
    size_t n_prefilled; /* the prompt's tokens that were not in the cache */
    double prefill_tps, decode_tps;
};

/* Starts zeroed. */
struct generator {
    const struct options *options;
    const ingot_tokenizer *tokenizer;
    ingot_session *session;
    struct text schema;
    ingot_grammar *grammar;
    ingot_sampler_options sampling;
    uint32_t vocabulary;
    ingot_sampler *sampler;
    ingot_decoder *decoder;
    bool is_chat;
    struct answer answer; /* the latest */
};

/* `only_prompt` is the one prompt that will be answered, which lets the context be small; NULL in a chat. */
ingot_status generator_open(struct generator *generator, const struct options *options, const ingot_model *model,
                            const ingot_tokens *only_prompt, ingot_error *err);
void generator_close(struct generator *generator);

/* Whatever the prompt shares with the last one and its answer is not computed again. Statistics go to stderr. */
ingot_status generator_answer(struct generator *generator, const ingot_tokens *prompt, ingot_error *err);
