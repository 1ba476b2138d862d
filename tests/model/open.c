/* What model_open makes of sound files, and what it says of the others. */
#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"

static const struct tensor *output_matrix(const struct model *model)
{
    return model->plan.ops[model->plan.n_ops - 1].weight;
}

static const struct rope *rope_of(const struct model *model)
{
    return model->plan.ops[5].rope;
}

static void assert_tiny_llama(const char *path, const char *expected_ops, enum rope_pairing pairing)
{
    struct model *model = opened(path);
    const struct plan *plan = &model->plan;
    char ops[2048] = "";
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        const struct op *op = &plan->ops[i];
        const char *end = op->weight ? strrchr(op->weight->name, '.') : NULL;
        const char *dot = end ? memrchr(op->weight->name, '.', (size_t)(end - op->weight->name)) : NULL;
        const char *name = dot ? dot + 1 : end ? op->weight->name : op_name(op->kind);
        snprintf(ops + strlen(ops), sizeof ops - strlen(ops), "%.*s ", (int)strcspn(name, "."), name);
    }
    assert_string_equal(ops, expected_ops);
    assert_string_equal(model->architecture, "llama");
    assert_int_equal(model->trained_context, 128);
    assert_int_equal(plan->ops[plan->first_head_op - 1].kind, OP_ATTENTION);
    for (uint32_t i = plan->first_head_op; i < plan->n_ops; i++)
        assert_true(plan->ops[i].kind != OP_ATTENTION && plan->ops[i].kind != OP_CACHE_APPEND);
    assert_int_equal(plan_logits_width(plan), 16);
    assert_memory_equal(plan->caches, (&(struct cache){2, 16}), sizeof(struct cache));
    assert_true(plan->ops[1].epsilon == 1e-5F && plan->ops[8].scale == 0.25F);
    assert_ptr_equal(plan->ops[6].rope, rope_of(model));
    assert_int_equal(rope_of(model)->pairing, pairing);
    assert_true(rope_of(model)->frequencies[4] == 0.01F);
    assert_ptr_equal(output_matrix(model), plan->ops[0].weight);

    assert_int_equal(model->n_tensors, 11);
    for (const struct tensor *tensor = model->tensors; tensor < model->tensors + model->n_tensors; tensor++) {
        float row[64];
        tensor_row_to_float(tensor, tensor->rows - 1, row);
        assert_float_equal(row[0], 2, 0.001);
        assert_float_equal(row[tensor->columns - 1], 2, 0.001);
    }
    model_close(model);
}

static void both_formats_give_the_plan(void **state)
{
    (void)state;
    write_gguf(NULL, NULL);
    assert_tiny_llama(GGUF_PATH,
                      "token_embd attn_norm attn_q attn_k attn_v rope rope cache_append attention attn_output add "
                      "ffn_norm ffn_gate ffn_up swiglu ffn_down add output_norm token_embd ",
                      ROPE_ADJACENT);
    write_folder(NULL, "{`model.layers.0.self_attn.rotary_emb.inv_freq`: [1, 8, `F32`]}");
    assert_tiny_llama(FOLDER_PATH,
                      "embed_tokens input_layernorm q_proj k_proj v_proj rope rope cache_append attention o_proj add "
                      "post_attention_layernorm gate_proj up_proj swiglu down_proj add norm embed_tokens ",
                      ROPE_HALVES);
}

static void a_model_may_have_no_vocabulary(void **state)
{
    (void)state;
    static const char *const changes[] = {"{`tokenizer.ggml.model`: null}", "{`tokenizer.ggml.model`: `none`}",
                                          "{`tokenizer.ggml.model`: `no_vocab`}"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        write_gguf(changes[i], NULL);
        struct model *model = opened(GGUF_PATH);
        assert_null(model->tokenizer);
        model_close(model);
    }
    ingot_error err;
    struct tokenizer *tokenizer;
    assert_refused(model_open_tokenizer(GGUF_PATH, &tokenizer, &err), INGOT_BAD_FILE, "no vocabulary");
}

static void assert_frequencies(const char *path, const float *expected)
{
    struct model *model = opened(path);
    for (size_t i = 0; i < 8; i++)
        assert_float_equal(rope_of(model)->frequencies[i] / expected[i], 1, 1e-6);
    assert_int_equal(model->n_tensors, 11);
    model_close(model);
}

#define LLAMA_3                                                                          \
    "`rope_type`: `llama3`, `factor`: 32, `low_freq_factor`: 1, `high_freq_factor`: 4, " \
    "`original_max_position_embeddings`: 8192"

static void rope_scaling_changes_the_frequencies(void **state)
{
    (void)state;
    /* transformers' ROPE_INIT_FUNCTIONS["llama3"] */
    static const float llama_3[] = {
        1, 0.19392276F, 0.037606031F, 0.0072926651F, 0.00042955671F, 8.5702559e-06F, 1.6619674e-06F, 3.2229329e-07F};
    write_folder("{`rope_theta`: 500000, `rope_scaling`: {" LLAMA_3 "}}", NULL);
    assert_frequencies(FOLDER_PATH, llama_3);
    write_folder("{`rope_parameters`: {`rope_theta`: 500000, " LLAMA_3 "}}", NULL);
    assert_frequencies(FOLDER_PATH, llama_3);

    write_gguf("{`llama.rope.freq_base`: 256.0}", "{`rope_freqs.weight`: [1, 8, 0]}");
    assert_frequencies(GGUF_PATH,
                       (const float[]){0x1p-1F, 0x1p-2F, 0x1p-3F, 0x1p-4F, 0x1p-5F, 0x1p-6F, 0x1p-7F, 0x1p-8F});
}

static void shards_are_read_from_the_folder_only(void **state)
{
    (void)state;
    static const char index[] = "model.safetensors.index.json";
    write_folder("{`tie_word_embeddings`: false}", NULL);
    assert_int_equal(rename("model.safetensors", "one"), 0);
    write_json(
        index,
        "{`weight_map`: {`model.norm.weight`: `one`, `model.embed_tokens.weight`: `one`, `lm_head.weight`: `two`}}");
    assert_open_refused(FOLDER_PATH, INGOT_IO, "two: No such file");

    write_safetensors("two", "{`lm_head.weight`: [16, 32, `F16`]}", NULL);
    struct model *model = opened(FOLDER_PATH);
    assert_string_equal(output_matrix(model)->name, "lm_head.weight");
    model_close(model);

    write_safetensors("two", "{`model.norm.weight`: [1, 32, `F16`]}", NULL);
    assert_open_refused(FOLDER_PATH, INGOT_BAD_FILE, "model.norm.weight twice");
    write_json(index, "{`weight_map`: {`lm_head.weight`: `../two`}}");
    assert_open_refused(FOLDER_PATH, INGOT_BAD_FILE, "not a plain file name");
    write_json(index, "{`weight_map`: {`lm_head.weight`: `inner/two`}}");
    assert_open_refused(FOLDER_PATH, INGOT_BAD_FILE, "not a plain file name");
}

static void foreign_files_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *content, *words;
    } cases[] = {
        {"", "is empty"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"},
        {"\n<!DOCTYPE html><html>", "HTML page"},
        {"PK\3\4", "ZIP archive"},
    };
    static const char *const files[] = {GGUF_PATH, "config.json", "model.safetensors", "tokenizer.json"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t f = 0; f < COUNT_OF(files); f++) {
            write_folder(NULL, NULL);
            write_json(files[f], cases[i].content);
            assert_open_refused(f == 0 ? GGUF_PATH : FOLDER_PATH, INGOT_BAD_FILE, cases[i].words);
        }
    }
    assert_open_refused("model.safetensors", INGOT_BAD_FILE, "bare safetensors");
    assert_open_refused("config.json", INGOT_BAD_FILE, "not a GGUF file");
    write_file(GGUF_PATH, "GGUF\1\0\0\0", 8);
    assert_open_refused(GGUF_PATH, INGOT_UNSUPPORTED, "version 1");
    write_file(GGUF_PATH, "GGUF\0\0\0\3", 8);
    assert_open_refused(GGUF_PATH, INGOT_UNSUPPORTED, "big-endian");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_open_refused("pipe", INGOT_BAD_FILE, "not a regular file");
}

static void missing_files_are_named(void **state)
{
    (void)state;
    assert_open_refused(GGUF_PATH, INGOT_IO, "model.gguf: No such file");
    assert_open_refused(FOLDER_PATH, INGOT_BAD_FILE, "no config.json");
    write_folder(NULL, NULL);
    assert_int_equal(rename("tokenizer.json", "tokenizer.model"), 0);
    assert_open_refused(FOLDER_PATH, INGOT_UNSUPPORTED, "SentencePiece");
    assert_int_equal(symlink("gone", "tokenizer.json"), 0);
    assert_open_refused(FOLDER_PATH, INGOT_IO, "tokenizer.json: No such file");
    assert_int_equal(rename("model.safetensors", "pytorch_model.bin"), 0);
    assert_open_refused(FOLDER_PATH, INGOT_UNSUPPORTED, "PyTorch");
    assert_int_equal(remove("pytorch_model.bin"), 0);
    assert_open_refused(FOLDER_PATH, INGOT_BAD_FILE, "no model.safetensors");
}

struct refusal {
    const char *settings, *tensors;
    ingot_status status;
    const char *words;
};

static void gguf_refusals_name_the_cause(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"{`general.architecture`: `mamba`}", "{`ssm`: [1, 32, 12]}", INGOT_UNSUPPORTED, "architecture \"mamba\""},
        {"{`general.architecture`: null}", NULL, INGOT_BAD_FILE, "general.architecture"},
        {"{`split.count`: 3}", NULL, INGOT_BAD_FILE, "3 parts"},
        {"{`general.alignment`: 0}", NULL, INGOT_BAD_FILE, "general.alignment"},
        {"{`llama.block_count`: 2}", NULL, INGOT_BAD_FILE, "no tensor blk.1.attn_norm.weight"},
        {"{`llama.block_count`: -1}", NULL, INGOT_BAD_FILE, "from 1 to 1024"},
        {"{`llama.embedding_length`: null}", NULL, INGOT_BAD_FILE, "does not state embedding_length"},
        {"{`llama.attention.head_count_kv`: 3}", NULL, INGOT_BAD_FILE, "3 KV heads"},
        {"{`llama.attention.head_count_kv`: [2]}", NULL, INGOT_BAD_FILE, "head_count_kv must be a whole number"},
        {"{`llama.attention.key_length`: null}", NULL, INGOT_BAD_FILE,
         "is 64 x 32, and the model's sizes make it 32 x 32"},
        {"{`llama.attention.value_length`: 8}", NULL, INGOT_UNSUPPORTED, "values of size 8"},
        {"{`llama.attention.layer_norm_rms_epsilon`: null}", NULL, INGOT_BAD_FILE, "epsilon"},
        {"{`llama.expert_count`: 8}", NULL, INGOT_UNSUPPORTED, "8 experts"},
        {"{`llama.rope.scaling.type`: `longrope`}", NULL, INGOT_UNSUPPORTED, "RoPE type \"longrope\""},
        {"{`llama.rope.scaling.type`: `linear`}", NULL, INGOT_BAD_FILE, "needs a factor"},
        {"{`llama.rope.scaling.yarn_ext_factor`: 0.5}", NULL, INGOT_UNSUPPORTED, "yarn_ext_factor"},
        {"{`llama.rope.dimension_count`: 18}", NULL, INGOT_BAD_FILE, "18 of a head's 16"},
        {"{`llama.nextn_predict_layers`: 1}", NULL, INGOT_BAD_FILE, "nextn_predict_layers"},
        {"{`llama.rope.dimension_count`: 8}", NULL, INGOT_UNSUPPORTED, "part of a head"},
        {"{`tokenizer.ggml.model`: `llama`}", NULL, INGOT_UNSUPPORTED, "SentencePiece"},
        {"{`tokenizer.ggml.pre`: `falcon`}", NULL, INGOT_UNSUPPORTED, "pre-tokeniser \"falcon\""},
        {"{`tokenizer.ggml.pre`: null}", NULL, INGOT_UNSUPPORTED, "tokenizer.ggml.pre"},
        {"{`tokenizer.ggml.merges`: [`b b`]}", NULL, INGOT_BAD_FILE, "merge \"b b\""},
        {"{`tokenizer.ggml.token_type`: [1]}", NULL, INGOT_BAD_FILE, "1 token types"},
        {"{`tokenizer.ggml.tokens`: [1]}", NULL, INGOT_BAD_FILE, "array of strings"},
        {"{`tokenizer.ggml.eos_token_id`: 16}", NULL, INGOT_BAD_FILE, "from 0 to 15"},
        {NULL, "{`output.weight`: [16, 32, 19]}", INGOT_UNSUPPORTED, "weight type IQ1_S"},
        {NULL, "{`output.weight`: [16, 32, 14]}", INGOT_BAD_FILE, "32 columns, which are not whole Q6_K blocks"},
        {NULL, "{`output.weight`: [16, 32, 999]}", INGOT_UNSUPPORTED, "weight type number 999"},
        {NULL, "{`output.weight`: [16, 40, 8]}", INGOT_BAD_FILE, "whole Q8_0 blocks"},
        {NULL, "{`output.weight`: [0, 32, 8]}", INGOT_BAD_FILE, "impossible shape"},
        {NULL, "{`rope_freqs.weight`: [1, 4, 0]}", INGOT_BAD_FILE, "8 values"},
        {NULL, "{`blk.0.attn_q.bias`: [1, 32, 0]}", INGOT_BAD_FILE, "blk.0.attn_q.bias is 1 x 32"},
        {NULL, "{`blk.0.attn_q_norm.weight`: [1, 16, 0]}", INGOT_UNSUPPORTED, "blk.0.attn_q_norm.weight"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_gguf(cases[i].settings, cases[i].tensors);
        assert_open_refused(GGUF_PATH, cases[i].status, cases[i].words);
    }
}

static void folder_refusals_name_the_cause(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"{`model_type`: `gemma\\n2`}", NULL, INGOT_UNSUPPORTED, "architecture \"gemma 2\""},
        {"{`hidden_act`: `gelu`}", NULL, INGOT_UNSUPPORTED, "activation \"gelu\""},
        {"{`is_causal`: false}", NULL, INGOT_UNSUPPORTED, "not causal"},
        {"{`layer_types`: [`chunked_attention`]}", NULL, INGOT_UNSUPPORTED, "layer type \"chunked_attention\""},
        {"{`model_type`: `llava`, `text_config`: {`model_type`: `llama`}}", NULL, INGOT_UNSUPPORTED, "\"llava\""},
        {"{`model_type`: `mistral3`, `text_config`: {`model_type`: `mistral4`}}", NULL, INGOT_UNSUPPORTED,
         "\"mistral4\""},
        {"{`quantization_config`: {`quant_method`: `awq`}}", NULL, INGOT_UNSUPPORTED, "awq"},
        {"{`rope_scaling`: {`type`: `dynamic`}}", NULL, INGOT_UNSUPPORTED, "RoPE type \"dynamic\""},
        {"{`rope_parameters`: {`full_attention`: {}}}", NULL, INGOT_UNSUPPORTED, "differs by layer type"},
        {"{`rope_parameters`: {`rope_type`: `llama3`}}", NULL, INGOT_BAD_FILE, "needs factor"},
        {"{`rope_parameters`: {`partial_rotary_factor`: 0.5}}", NULL, INGOT_UNSUPPORTED, "part of a head"},
        {"{`rope_theta`: -1}", NULL, INGOT_BAD_FILE, "rope_theta"},
        {"{`head_dim`: 15}", NULL, INGOT_BAD_FILE, "must be even"},
        {"{`hidden_size`: 32.5}", NULL, INGOT_BAD_FILE, "hidden_size"},
        {"{`tie_word_embeddings`: false}", NULL, INGOT_BAD_FILE, "no tensor lm_head.weight"},
        {NULL, "{`lm_head.weight`: [16, 32, `F8_E4M3`]}", INGOT_UNSUPPORTED, "weight type F8_E4M3"},
        {NULL, "{`score.weight`: [2, 32, `F32`]}", INGOT_UNSUPPORTED, "score.weight"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_folder(cases[i].settings, cases[i].tensors);
        assert_open_refused(FOLDER_PATH, cases[i].status, cases[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(both_formats_give_the_plan),
        FIXTURE_TEST(a_model_may_have_no_vocabulary),
        FIXTURE_TEST(rope_scaling_changes_the_frequencies),
        FIXTURE_TEST(shards_are_read_from_the_folder_only),
        FIXTURE_TEST(foreign_files_are_named),
        FIXTURE_TEST(missing_files_are_named),
        FIXTURE_TEST(gguf_refusals_name_the_cause),
        FIXTURE_TEST(folder_refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
