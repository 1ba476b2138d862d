/* A GGUF file, as a model and as a tokeniser. The parts: its header, its zeros, and a text. */
#include "fuzz.h"

bool fuzz(struct span input)
{
    put_weights("model.gguf", &input);
    ingot_tokenizer *tokenizer;
    bool has_tokenizer = TOOK(ingot_tokenizer_open(path_of("model.gguf"), &tokenizer, &reason));
    if (has_tokenizer)
        use_tokenizer(tokenizer, next_part(&input));
    ingot_tokenizer_close(tokenizer);
    return open_and_use_model(path_of("model.gguf")) || has_tokenizer;
}
