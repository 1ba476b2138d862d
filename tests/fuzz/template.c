/* A chat template, rendered and encoded. The parts: its source, and a request. */
#include "fuzz.h"

enum { MAX_BYTES_TO_ENCODE = 1 << 16 };

static bool render(const ingot_template *chat_template, struct span request)
{
    char *prompt;
    size_t length;
    if (!TOOK(ingot_template_render(chat_template, request.bytes, request.length, &prompt, &length, &reason)))
        return false;
    EXPECT(is_utf8((struct span){prompt, length}));
    free(prompt);
    ingot_tokens tokens = {0};
    if (length <= MAX_BYTES_TO_ENCODE)
        EXPECT(TOOK(ingot_template_encode(chat_template, request.bytes, request.length, &tokens, &reason)));
    ingot_tokens_free(&tokens);
    return true;
}

bool fuzz(struct span input)
{
    const ingot_tokenizer *tokenizer = small_tokenizer();
    struct span source = next_part(&input);
    ingot_template *chat_template;
    if (!TOOK(ingot_template_open(tokenizer, source.bytes, source.length, &chat_template, &reason)))
        return false;
    bool has_rendered = render(chat_template, next_part(&input));
    ingot_template_close(chat_template);
    return has_rendered;
}
