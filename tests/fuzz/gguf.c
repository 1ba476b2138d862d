/* A GGUF file, as a model and as a tokeniser. The parts: its header, its zeros, a text, and a split's other file. */
#include "fuzz.h"

static const char FIRST[] = "model-00001-of-00002.gguf", SECOND[] = "model-00002-of-00002.gguf";

bool fuzz(struct span input)
{
    put_weights(FIRST, &input);
    struct span text = next_part(&input);
    const char *path = path_of(input.length > 0 ? SECOND : FIRST);
    put_weights(SECOND, &input);

    ingot_tokenizer *tokenizer;
    bool has_tokenizer = TOOK(ingot_tokenizer_open(path, &tokenizer, &reason));
    if (has_tokenizer)
        use_tokenizer(tokenizer, text);
    ingot_tokenizer_close(tokenizer);
    return open_and_use_model(path) || has_tokenizer;
}
