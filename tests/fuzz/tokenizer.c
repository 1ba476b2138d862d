/* A folder's tokeniser. The parts: a text to encode and decode, and then its files. */
#include "fuzz.h"

bool fuzz(struct span input)
{
    struct span text = next_part(&input);
    put_file("tokenizer.json", &input);
    put_file("tokenizer_config.json", &input);
    put_file("generation_config.json", &input);
    put_file("chat_template.jinja", &input);
    ingot_tokenizer *tokenizer;
    if (!TOOK(ingot_tokenizer_open(path_of(""), &tokenizer, &reason)))
        return false;
    use_tokenizer(tokenizer, text);
    ingot_tokenizer_close(tokenizer);
    return true;
}
