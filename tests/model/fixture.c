#include "fixture.h"

#include <ftw.h>
#include <jansson.h>
#include <unistd.h>

/* One layer; hidden 32, feed-forward 64; four heads of 16 that share two KV heads; 16 tokens. */
static const char GGUF_METADATA[] =
    "{`general.architecture`: `llama`, `llama.block_count`: 1, `llama.context_length`: 128,"
    " `llama.embedding_length`: 32, `llama.feed_forward_length`: 64, `llama.attention.head_count`: 4,"
    " `llama.attention.head_count_kv`: 2, `llama.attention.key_length`: 16,"
    " `llama.attention.layer_norm_rms_epsilon`: 1e-5,"
    " `tokenizer.ggml.model`: `gpt2`, `tokenizer.ggml.pre`: `gpt-2`,"
    " `tokenizer.ggml.tokens`: [`<s>`, `<|im_start|>`, `<|im_end|>`, `a`, `b`, `Ġ`, `Ċ`, `ab`, `aa`, `Ġab`, `ba`,"
    "  `Ã`, `©`, `e`, `<x>`, `<x>y`],"
    " `tokenizer.ggml.token_type`: [3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 4, 4],"
    " `tokenizer.ggml.merges`: [`a b`, `a a`, `Ġ ab`], `tokenizer.ggml.bos_token_id`: 0}";

static const char GGUF_TENSORS[] =
    "{`token_embd.weight`: [16, 32, 8], `output_norm.weight`: [1, 32, 0],"
    " `blk.0.attn_norm.weight`: [1, 32, 0], `blk.0.ffn_norm.weight`: [1, 32, 0],"
    " `blk.0.attn_q.weight`: [64, 32, 2], `blk.0.attn_k.weight`: [32, 32, 1], `blk.0.attn_v.weight`: [32, 32, 30],"
    " `blk.0.attn_output.weight`: [32, 64, 2], `blk.0.ffn_gate.weight`: [64, 32, 2],"
    " `blk.0.ffn_up.weight`: [64, 32, 2], `blk.0.ffn_down.weight`: [32, 64, 2]}";

static const char CONFIG[] =
    "{`model_type`: `llama`, `num_hidden_layers`: 1, `max_position_embeddings`: 128, `hidden_size`: 32,"
    " `intermediate_size`: 64, `num_attention_heads`: 4, `num_key_value_heads`: 2, `head_dim`: 16,"
    " `rms_norm_eps`: 1e-5, `vocab_size`: 16, `tie_word_embeddings`: true}";

#define LAYER "`model.layers.0."
static const char FOLDER_TENSORS[] =
    "{`model.embed_tokens.weight`: [16, 32, `F32`], `model.norm.weight`: [1, 32, `F16`]," LAYER
    "input_layernorm.weight`: [1, 32, `BF16`]," LAYER "post_attention_layernorm.weight`: [1, 32, `BF16`]," LAYER
    "self_attn.q_proj.weight`: [64, 32, `BF16`]," LAYER "self_attn.k_proj.weight`: [32, 32, `BF16`]," LAYER
    "self_attn.v_proj.weight`: [32, 32, `BF16`]," LAYER "self_attn.o_proj.weight`: [32, 64, `BF16`]," LAYER
    "mlp.gate_proj.weight`: [64, 32, `BF16`]," LAYER "mlp.up_proj.weight`: [64, 32, `BF16`]," LAYER
    "mlp.down_proj.weight`: [32, 64, `BF16`]}";

static const char TOKENIZER[] =
    "{`added_tokens`: [{`id`: 0, `content`: `<s>`, `special`: true}, {`id`: 1, `content`: `<|im_start|>`},"
    "  {`id`: 2, `content`: `<|im_end|>`, `special`: true}, {`id`: 14, `content`: `<x>`},"
    "  {`id`: 15, `content`: `<x>y`}],"
    " `pre_tokenizer`: {`type`: `ByteLevel`},"
    " `model`: {`type`: `BPE`, `merges`: [[`a`, `b`], `a a`, `Ġ ab`], `vocab`: {`a`: 3, `b`: 4, `Ġ`: 5, `Ċ`: 6,"
    "  `ab`: 7, `aa`: 8, `Ġab`: 9, `ba`: 10, `Ã`: 11, `©`: 12, `e`: 13}}}";

int enter_empty_folder(void **state)
{
    char *folder = strdup(P_tmpdir "/ingot-test-XXXXXX");
    *state = folder;
    return folder && mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *position)
{
    (void)facts, (void)kind, (void)position;
    return remove(path);
}

int remove_folder(void **state)
{
    int result = chdir("/") == 0 ? nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : -1;
    free(*state);
    return result;
}

static FILE *created(const char *path)
{
    (void)remove(path); /* some file systems flush a file that is overwritten */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    return file;
}

void write_file(const char *path, const void *bytes, size_t length)
{
    FILE *file = created(path);
    fwrite(bytes, 1, length, file);
    assert_int_equal(fclose(file), 0);
}

static const char *requoted(const char *json)
{
    static char text[4096];
    snprintf(text, sizeof text, "%s", json);
    for (char *quote = text; (quote = strchr(quote, '`'));)
        *quote = '"';
    return text;
}

void write_json(const char *path, const char *json)
{
    write_file(path, requoted(json), strlen(json));
}

static json_t *changed(const char *sound, const char *change)
{
    json_t *object = json_loads(requoted(sound), 0, NULL),
           *changes = json_loads(requoted(change ? change : "{}"), 0, NULL), *value;
    assert_int_equal(json_object_update_recursive(object, changes), 0);
    const char *key;
    json_object_foreach (changes, key, value) {
        if (json_is_null(value))
            json_object_del(object, key);
    }
    json_decref(changes);
    return object;
}

static void write_changed(const char *path, const char *sound, const char *change)
{
    json_t *object = changed(sound, change);
    assert_int_equal(json_dump_file(object, path, 0), 0);
    json_decref(object);
}

static struct tensor tensor_of(const json_t *description)
{
    const json_t *type = json_array_get(description, 2);
    struct tensor tensor = {.rows = json_integer_value(json_array_get(description, 0)),
                            .columns = json_integer_value(json_array_get(description, 1))};
    static const int gguf_numbers[WEIGHT_TYPE_COUNT] = {
        [WEIGHT_F16] = 1,   [WEIGHT_BF16] = 30, [WEIGHT_Q8_0] = 8, [WEIGHT_Q4_0] = 2,
        [WEIGHT_Q4_K] = 12, [WEIGHT_Q6_K] = 14, [WEIGHT_Q5_0] = 6};
    for (int i = 0; i < WRITABLE_TYPE_COUNT; i++)
        if (json_is_string(type) ? strcmp(json_string_value(type), weight_traits[i].name) == 0
                                 : json_integer_value(type) == gguf_numbers[i])
            tensor.type = i;
    return tensor;
}

static size_t stored_size(const json_t *description)
{
    struct tensor tensor = tensor_of(description);
    return tensor_bytes(&tensor);
}

static void pad(FILE *file, long alignment)
{
    while (ftell(file) % alignment != 0)
        fputc(0, file);
}

static void finish_with_data(FILE *file, json_t *tensors, long alignment)
{
    float twos[K_BLOCK], stored[K_BLOCK];
    for (size_t i = 0; i < K_BLOCK; i++)
        twos[i] = 2;
    const char *name;
    json_t *description;
    json_object_foreach (tensors, name, description) {
        const struct weight_traits *traits = &weight_traits[tensor_of(description).type];
        traits->from_float(twos, stored, traits->block_values);
        pad(file, alignment);
        for (size_t i = 0; i < stored_size(description); i += traits->block_bytes)
            fwrite(stored, 1, traits->block_bytes, file);
    }
    assert_int_equal(fclose(file), 0);
    json_decref(tensors);
}

#define PUT(file, type, value) fwrite(&(type){(type)(value)}, sizeof(type), 1, (file))

static void put_string(FILE *file, const char *string)
{
    PUT(file, uint64_t, strlen(string));
    fputs(string, file);
}

static void put_value(FILE *file, const json_t *value, bool with_type)
{
    static const uint32_t types[] = {
        [JSON_INTEGER] = 5, [JSON_REAL] = 6, [JSON_TRUE] = 7, [JSON_FALSE] = 7, [JSON_STRING] = 8, [JSON_ARRAY] = 9};
    if (with_type)
        PUT(file, uint32_t, types[json_typeof(value)]);
    if (json_is_integer(value)) {
        PUT(file, int32_t, json_integer_value(value));
    } else if (json_is_real(value)) {
        PUT(file, float, json_real_value(value));
    } else if (json_is_boolean(value)) {
        PUT(file, uint8_t, json_is_true(value));
    } else if (json_is_string(value)) {
        put_string(file, json_string_value(value));
    } else {
        PUT(file, uint32_t, types[json_typeof(json_array_get(value, 0))]);
        PUT(file, uint64_t, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            put_value(file, json_array_get(value, i), false);
    }
}

void write_gguf(const char *metadata_change, const char *tensors_change)
{
    enum { ALIGNMENT = 32 };
    json_t *metadata = changed(GGUF_METADATA, metadata_change), *tensors = changed(GGUF_TENSORS, tensors_change),
           *value;
    FILE *file = created(GGUF_PATH);
    fputs("GGUF", file);
    PUT(file, uint32_t, 3);
    PUT(file, uint64_t, json_object_size(tensors));
    PUT(file, uint64_t, json_object_size(metadata));
    const char *key;
    json_object_foreach (metadata, key, value) {
        put_string(file, key);
        put_value(file, value, true);
    }
    json_decref(metadata);
    size_t offset = 0;
    json_object_foreach (tensors, key, value) {
        put_string(file, key);
        PUT(file, uint32_t, 2);
        PUT(file, uint64_t, tensor_of(value).columns);
        PUT(file, uint64_t, tensor_of(value).rows);
        PUT(file, uint32_t, json_integer_value(json_array_get(value, 2)));
        PUT(file, uint64_t, offset);
        offset += ROUND_UP(stored_size(value), ALIGNMENT);
    }
    finish_with_data(file, tensors, ALIGNMENT);
}

void write_safetensors(const char *path, const char *tensors, const char *change)
{
    json_t *all = changed(tensors, change), *header = json_pack("{s{ss}}", "__metadata__", "format", "pt"), *value;
    int offset = 0;
    const char *name;
    json_object_foreach (all, name, value) {
        int end = offset + (int)stored_size(value);
        json_object_set_new(header, name,
                            json_pack("{sO s[OO] s[ii]}", "dtype", json_array_get(value, 2), "shape",
                                      json_array_get(value, 0), json_array_get(value, 1), "data_offsets", offset, end));
        offset = end;
    }
    char text[4096];
    size_t length = json_dumpb(header, text, sizeof text - 1, JSON_COMPACT);
    json_decref(header);
    text[length] = ' ';
    length |= 1; /* so that the data lies at odd addresses */
    FILE *file = created(path);
    PUT(file, uint64_t, length);
    fwrite(text, 1, length, file);
    finish_with_data(file, all, 1);
}

void write_tokenizer(const char *change)
{
    write_changed("tokenizer.json", TOKENIZER, change);
}

void write_folder(const char *config_change, const char *tensors_change)
{
    write_changed("config.json", CONFIG, config_change);
    write_safetensors("model.safetensors", FOLDER_TENSORS, tensors_change);
    write_tokenizer(NULL);
}

struct model *opened(const char *path)
{
    ingot_error err;
    struct model *model;
    assert_ok(model_open(path, &model, &err));
    return model;
}

void assert_open_refused(const char *path, ingot_status status, const char *words)
{
    ingot_error err = {0};
    struct model *model;
    if (model_open(path, &model, &err) != status || !strstr(err.message, words))
        fail_msg("wanted status %d and \"%s\", got %d and \"%s\"", status, words, err.status, err.message);
    assert_null(model);
}
