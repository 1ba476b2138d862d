/* The public face of grammars. */
#include "text/grammar/grammar.h"
#include "engine/model.h"

ingot_status ingot_grammar_open(const ingot_tokenizer *tokenizer, const char *schema, size_t length,
                                const ingot_grammar_options *options, ingot_grammar **grammar, ingot_error *err)
{
    return grammar_create(tokenizer->inner, (struct span){schema, length},
                          options ? options : &(ingot_grammar_options){0}, grammar, err);
}

void ingot_grammar_close(ingot_grammar *grammar)
{
    grammar_free(grammar);
}
