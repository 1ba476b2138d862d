/* Grammars behind the public API. This build has none, and refuses every schema. */
#include "base/error.h"
#include "text/grammar/matcher.h"

ingot_status ingot_grammar_open(const ingot_tokenizer *tokenizer, const char *schema, size_t length,
                                const ingot_grammar_options *options, ingot_grammar **grammar, ingot_error *err)
{
    (void)tokenizer, (void)schema, (void)length, (void)options, (void)grammar;
    return FAIL(err, INGOT_UNSUPPORTED, "JSON schemas are not supported");
}
void ingot_grammar_close(ingot_grammar *grammar) { (void)grammar; }
ingot_status matcher_open(const ingot_grammar *grammar, struct matcher **matcher, ingot_error *err)
{
    (void)grammar, (void)matcher;
    return FAIL(err, INGOT_UNSUPPORTED, "JSON schemas are not supported");
}
void matcher_close(struct matcher *matcher) { (void)matcher; }
bool matcher_accept(struct matcher *matcher, uint32_t token) { (void)matcher, (void)token; return false; }
void matcher_mask(struct matcher *matcher, float *logits, uint32_t count) { (void)matcher, (void)logits, (void)count; }
