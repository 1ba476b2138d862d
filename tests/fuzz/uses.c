/* What is checked at the door is trusted afterwards, so whatever opens is also used. */
#include <jansson.h>

#include "engine/model.h"
#include "fuzz.h"

enum { MAX_PARAMETERS_TO_RUN = 1 << 18 };

const ingot_tokenizer *small_tokenizer(void)
{
    static const char *const pieces[] = {"<s>", "</s>", "▁",     "{\"",  "\":",  "\",\"", "\"}",
                                         "[]",  "],[",  "ab",    "name", "12",   "0.",    "e-",
                                         "é",   "日本", "\\u00", "\\n",  "\n▁▁", "null",  "k>{"};
    static ingot_tokenizer *tokenizer;
    if (tokenizer)
        return tokenizer;
    json_t *ids = json_object();
    for (size_t id = 0; id < COUNT_OF(pieces) + 256; id++)
        json_object_set_new(
            ids, id < COUNT_OF(pieces) ? pieces[id] : arena_format(&scratch, "<0x%02zX>", id - COUNT_OF(pieces)),
            json_integer((json_int_t)id));
    json_t *file = json_pack("{s[{si ss sb} {si ss sb}] s{ss s{ss} ss} s{ss sb so s[]}}", "added_tokens", "id", 0,
                             "content", "<s>", "special", true, "id", 1, "content", "</s>", "special", true,
                             "normalizer", "type", "Replace", "pattern", "String", " ", "content", "▁", "model", "type",
                             "BPE", "byte_fallback", true, "vocab", ids, "merges");
    EXPECT(json_dump_file(file, path_of("tokenizer.json"), 0) == 0);
    json_decref(file);
    struct span config = span_of("{\"bos_token\": \"<s>\", \"eos_token\": \"</s>\"}");
    put_file("tokenizer_config.json", &config);
    EXPECT(TOOK(ingot_tokenizer_open(path_of(""), &tokenizer, &reason)));
    return tokenizer;
}

const ingot_model *hollow_model(void)
{
    static const ingot_model model = {.info.vocabulary = 512};
    return &model;
}

static void decode(const ingot_tokenizer *tokenizer, const ingot_tokens *tokens, struct span strays)
{
    ingot_decoder *decoder;
    EXPECT(TOOK(ingot_decoder_open(tokenizer, &decoder, &reason)));
    struct span piece;
    for (size_t i = 0; i < tokens->count + strays.length; i++) {
        uint32_t token = i < tokens->count ? tokens->ids[i] : (uint8_t)strays.bytes[i - tokens->count] + i % 2 * 256;
        bool is_control;
        EXPECT(ingot_token_text(tokenizer, token, &piece.length, &is_control) || i >= tokens->count);
        piece.bytes = ingot_decoder_push(decoder, token, &piece.length);
        EXPECT(is_utf8(piece));
    }
    piece.bytes = ingot_decoder_finish(decoder, &piece.length);
    EXPECT(is_utf8(piece));
    ingot_decoder_close(decoder);
}

void use_tokenizer(const ingot_tokenizer *tokenizer, struct span text)
{
    static const unsigned flags[] = {0, INGOT_ADD_BOS | INGOT_PARSE_SPECIAL};
    ingot_tokens tokens = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (TOOK(ingot_encode(tokenizer, text.bytes, text.length, flags[i], &tokens, &reason)))
            EXPECT(is_utf8(text));
    (void)TOOK(ingot_encode_chat(tokenizer, &(ingot_message){"user", text.bytes, text.length}, 1, &tokens, &reason));
    decode(tokenizer, &tokens, text);
    ingot_tokens_free(&tokens);
}

static void read_ends(const struct tensor *tensor)
{
    float *row = arena_alloc(&scratch, tensor->columns, sizeof *row);
    tensor_row_to_float(tensor, 0, row);
    tensor_row_to_float(tensor, tensor->rows - 1, row);
}

static void run_last_token(const ingot_model *model)
{
    ingot_session *session;
    ingot_session_options options = {.device = {.name = "ref", .threads = 1}, .total_tokens = 1};
    if (!TOOK(ingot_session_open(model, &options, &session, &reason)))
        return;
    uint32_t token = model->info.vocabulary - 1;
    ingot_feed feed = {ingot_session_sequence(session, 0), &token, .n_tokens = 1, .n_logits = 1};
    float *logits = arena_alloc(&scratch, model->info.vocabulary, sizeof *logits);
    EXPECT(TOOK(ingot_session_step(session, &feed, 1, logits, &reason)));
    ingot_session_close(session);
}

bool open_and_use_model(const char *path)
{
    ingot_model *model;
    if (!TOOK(ingot_model_open(path, &model, &reason)))
        return false;
    for (size_t i = 0; i < model->inner->n_tensors; i++)
        read_ends(&model->inner->tensors[i]);
    if (model->info.parameters <= MAX_PARAMETERS_TO_RUN)
        run_last_token(model);
    ingot_model_close(model);
    return true;
}
