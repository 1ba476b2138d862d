#include "text/encoder.h"

#include "text/bpe.h"
#include "text/token_list.h"

struct encoding {
    const struct encoder *encoder;
    struct bpe_scratch scratch;
    struct arena copies; /* of the passage in hand */
    struct token_list *tokens;
    ingot_error *err;
};

typedef ingot_status passage_handler(struct encoding *encoding, struct passage passage);

/* Appends the added tokens, and hands over what lies between them. */
static ingot_status cut_at(const struct added_tokens *added, struct encoding *encoding, struct passage rest,
                           passage_handler *handle)
{
    while (rest.text.length > 0) {
        struct added_match match = added_tokens_find(added, rest);
        if (match.start > 0)
            TRY(handle(encoding, passage_between(rest, 0, match.start)));
        if (match.token != NO_TOKEN)
            TRY(token_list_append(encoding->tokens, match.token, encoding->err));
        rest = passage_between(rest, match.end, rest.text.length);
    }
    return INGOT_OK;
}

static ingot_status encode_word(void *context, struct span word)
{
    struct encoding *encoding = context;
    return bpe_encode_word(&encoding->encoder->rules, &encoding->scratch, word, encoding->tokens, encoding->err);
}

static ingot_status split_and_merge(struct encoding *encoding, struct passage passage)
{
    const struct encoder *encoder = encoding->encoder;
    if (encoder->pretokenizer)
        return pretokenizer_split(encoder->pretokenizer, passage.text, encode_word, encoding, encoding->err);
    TRY(normalize(&encoding->copies, &encoder->metaspace, &passage, encoding->err));
    return bpe_encode_passage(&encoder->rules, &encoding->scratch, passage.text, encoding->tokens, encoding->err);
}

static ingot_status normalize_and_cut(struct encoding *encoding, struct passage passage)
{
    arena_free(&encoding->copies);
    TRY(normalize(&encoding->copies, &encoding->encoder->normalizer, &passage, encoding->err));
    return cut_at(&encoding->encoder->as_normalized, encoding, passage, split_and_merge);
}

ingot_status encoder_run(const struct encoder *encoder, struct passage text, struct token_list *tokens,
                         ingot_error *err)
{
    struct encoding encoding = {.encoder = encoder, .tokens = tokens, .err = err};
    ingot_status status = cut_at(&encoder->as_written, &encoding, text, normalize_and_cut);
    arena_free(&encoding.scratch.arena);
    arena_free(&encoding.copies);
    return status;
}
