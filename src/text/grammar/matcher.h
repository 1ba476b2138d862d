/* A place in a grammar, which moves on a token at a time. For one thread; it allocates nothing after it has opened. */
#pragma once

#include "ingot.h"

struct matcher;

ingot_status matcher_open(const ingot_grammar *grammar, struct matcher **matcher, ingot_error *err);
void matcher_close(struct matcher *matcher); /* accepts NULL */

/* Moves past the token if the grammar allows it here, and otherwise stays. Quick: the sampler tries its draw on this
 * first. Any token number may be given. */
bool matcher_accept(struct matcher *matcher, uint32_t token);

/* Sets the logit of each token that is not allowed here to minus infinity. Some token always is. `count` may be more or
 * less than the tokeniser's size. Its work is bounded: where very many branches are open, it also forbids the longer
 * tokens that it has no time to read. */
void matcher_mask(struct matcher *matcher, float *logits, uint32_t count);
