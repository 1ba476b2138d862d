#include "model/roles.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"

static const char *const names[ROLE_COUNT][SOURCE_FORMAT_COUNT] = {
    [ROLE_EMBEDDING] = {"token_embd.weight", "embed_tokens.weight"},
    [ROLE_OUTPUT_NORM] = {"output_norm.weight", "norm.weight"},
    [ROLE_OUTPUT] = {"output.weight", "lm_head.weight"},

    [ROLE_MIXER_NORM] = {"attn_norm.weight", "input_layernorm.weight"},
    [ROLE_FEED_FORWARD_NORM] = {"ffn_norm.weight", "post_attention_layernorm.weight"},
    [ROLE_POST_MIXER_NORM] = {"post_attention_norm.weight", "post_attention_layernorm.weight"},

    [ROLE_QUERY] = {"attn_q.weight", "self_attn.q_proj.weight"},
    [ROLE_KEY] = {"attn_k.weight", "self_attn.k_proj.weight"},
    [ROLE_VALUE] = {"attn_v.weight", "self_attn.v_proj.weight"},
    [ROLE_ATTENTION_OUTPUT] = {"attn_output.weight", "self_attn.o_proj.weight"},
    [ROLE_QUERY_BIAS] = {"attn_q.bias", "self_attn.q_proj.bias"},
    [ROLE_KEY_BIAS] = {"attn_k.bias", "self_attn.k_proj.bias"},
    [ROLE_VALUE_BIAS] = {"attn_v.bias", "self_attn.v_proj.bias"},
    [ROLE_ATTENTION_OUTPUT_BIAS] = {"attn_output.bias", "self_attn.o_proj.bias"},
    [ROLE_QUERY_NORM] = {"attn_q_norm.weight", "self_attn.q_norm.weight"},
    [ROLE_KEY_NORM] = {"attn_k_norm.weight", "self_attn.k_norm.weight"},

    [ROLE_DELTA_INPUT] = {"attn_qkv.weight", "linear_attn.in_proj_qkv.weight"},
    [ROLE_DELTA_GATE] = {"attn_gate.weight", "linear_attn.in_proj_z.weight"},
    [ROLE_INTERVAL] = {"ssm_alpha.weight", "linear_attn.in_proj_a.weight"},
    [ROLE_INTERVAL_BIAS] = {"ssm_dt.bias", "linear_attn.dt_bias"},
    [ROLE_STRENGTH] = {"ssm_beta.weight", "linear_attn.in_proj_b.weight"},
    [ROLE_CONVOLUTION] = {"ssm_conv1d.weight", "linear_attn.conv1d.weight"},
    [ROLE_DECAY_RATES] = {"ssm_a", "linear_attn.A_log"},
    [ROLE_DELTA_NORM] = {"ssm_norm.weight", "linear_attn.norm.weight"},
    [ROLE_DELTA_OUTPUT] = {"ssm_out.weight", "linear_attn.out_proj.weight"},

    [ROLE_GATE] = {"ffn_gate.weight", "mlp.gate_proj.weight"},
    [ROLE_UP] = {"ffn_up.weight", "mlp.up_proj.weight"},
    [ROLE_DOWN] = {"ffn_down.weight", "mlp.down_proj.weight"},
    [ROLE_GATE_BIAS] = {"ffn_gate.bias", "mlp.gate_proj.bias"},
    [ROLE_UP_BIAS] = {"ffn_up.bias", "mlp.up_proj.bias"},
    [ROLE_DOWN_BIAS] = {"ffn_down.bias", "mlp.down_proj.bias"},

    [ROLE_ROUTER] = {"ffn_gate_inp.weight", "mlp.gate.weight"},
    [ROLE_EXPERTS_GATE] = {"ffn_gate_exps.weight", "mlp.experts.gate_proj"},
    [ROLE_EXPERTS_UP] = {"ffn_up_exps.weight", "mlp.experts.up_proj"},
    [ROLE_EXPERTS_DOWN] = {"ffn_down_exps.weight", "mlp.experts.down_proj"},
    [ROLE_EXPERTS_GATE_AND_UP] = {"ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj"},
    [ROLE_SHARE] = {"ffn_gate_inp_shexp.weight", "mlp.shared_expert_gate.weight"},
    [ROLE_SHARED_GATE] = {"ffn_gate_shexp.weight", "mlp.shared_expert.gate_proj.weight"},
    [ROLE_SHARED_UP] = {"ffn_up_shexp.weight", "mlp.shared_expert.up_proj.weight"},
    [ROLE_SHARED_DOWN] = {"ffn_down_shexp.weight", "mlp.shared_expert.down_proj.weight"},
};

struct name {
    char text[128];
};

static struct name name_of(const struct builder *builder, enum role role)
{
    const struct source *source = builder->source;
    const char *prefix = role == ROLE_OUTPUT ? source->head_prefix : source->trunk_prefix;
    const char *layers = source->format == SOURCE_GGUF ? "blk" : "layers", *own = names[role][source->format];
    struct name name;
    if (role <= ROLE_OUTPUT)
        snprintf(name.text, sizeof name.text, "%s%s", prefix, own);
    else
        snprintf(name.text, sizeof name.text, "%s%s.%u.%s", prefix, layers, builder->layers_begun - 1, own);
    return name;
}

bool has_weight(const struct builder *builder, enum role role)
{
    struct name name = name_of(builder, role);
    return tensor_table_find(&builder->source->table, name.text) != NULL;
}

static const struct tensor *bind(struct builder *builder, struct name name, uint32_t rows, uint32_t columns)
{
    if (builder->status != INGOT_OK)
        return NULL;
    const struct source *source = builder->source;
    const struct tensor *tensor = tensor_table_find(&source->table, name.text);
    if (tensor && tensor->rows == rows && tensor->columns == columns) {
        builder->used[tensor - source->table.tensors] = true;
        return tensor;
    }
    if (tensor)
        builder->status =
            FAIL(builder->err, INGOT_BAD_FILE, "%s: tensor %s is %u x %u, and the model's sizes make it %u x %u",
                 source->path, name.text, tensor->rows, tensor->columns, rows, columns);
    else
        builder->status = FAIL(builder->err, INGOT_BAD_FILE, "%s has no tensor %s", source->path, name.text);
    return NULL;
}

const struct tensor *weight_of(struct builder *builder, enum role role, uint32_t rows, uint32_t columns)
{
    return bind(builder, name_of(builder, role), rows, columns);
}

/* ---- Small tensors, worked out in F32 ---- */

static void *allocate(struct builder *builder, size_t count, size_t size)
{
    return builder->status == INGOT_OK ? allocated(builder, arena_alloc(builder->source->arena, count, size)) : NULL;
}

static const struct tensor *kept(struct builder *builder, struct tensor tensor)
{
    struct tensor *copy = allocate(builder, 1, sizeof *copy);
    if (copy)
        *copy = tensor;
    return copy;
}

static const struct tensor *mapped(struct builder *builder, const struct tensor *vector, float (*map)(float))
{
    float *values = vector ? allocate(builder, vector->columns, sizeof *values) : NULL;
    if (!values)
        return NULL;
    tensor_row_to_float(vector, 0, values);
    for (uint32_t i = 0; i < vector->columns; i++)
        values[i] = map(values[i]);
    return kept(builder, (struct tensor){vector->name, WEIGHT_F32, 1, vector->columns, .data = values});
}

static float one_more(float value)
{
    return 1 + value;
}

const struct tensor *gains_of(struct builder *builder, enum role norm, uint32_t width)
{
    const struct tensor *stored = weight_of(builder, norm, 1, width);
    return builder->config->gains_are_less_one && norm != ROLE_DELTA_NORM ? mapped(builder, stored, one_more) : stored;
}

static float rate_of_logarithm(float value)
{
    return -expf(value);
}

const struct tensor *decay_rates_of(struct builder *builder, uint32_t heads)
{
    const struct tensor *stored = weight_of(builder, ROLE_DECAY_RATES, 1, heads);
    return builder->source->format == SOURCE_FOLDER ? mapped(builder, stored, rate_of_logarithm) : stored;
}

/* Both formats hold [channels][taps], and the op takes [taps][channels]. */
const struct tensor *taps_of(struct builder *builder, uint32_t taps, uint32_t channels)
{
    const struct tensor *stored = weight_of(builder, ROLE_CONVOLUTION, channels, taps);
    float *values = allocate(builder, (size_t)taps * channels, sizeof *values), row[MAX_TAPS];
    if (!stored || !values)
        return NULL;
    for (uint32_t channel = 0; channel < channels; channel++) {
        tensor_row_to_float(stored, channel, row);
        for (size_t tap = 0; tap < taps; tap++)
            values[tap * channels + channel] = row[tap];
    }
    return kept(builder, (struct tensor){stored->name, WEIGHT_F32, taps, channels, .data = values});
}

/* ---- Matrices, as views of the files ---- */

const struct tensor *half_of(struct builder *builder, const struct tensor *pair, uint32_t run_rows, uint32_t which)
{
    const void **runs = pair ? allocate(builder, pair->rows / 2 / run_rows, sizeof *runs) : NULL;
    if (!runs)
        return NULL;
    for (uint32_t i = 0; i < pair->rows / 2 / run_rows; i++)
        runs[i] = tensor_row(pair, (2 * i + which) * run_rows);
    const char *name = allocated(builder, arena_format(builder->source->arena, "%s[%u]", pair->name, which));
    return kept(builder,
                (struct tensor){name, pair->type, pair->rows / 2, pair->columns, .runs = runs, .run_rows = run_rows});
}

/* A folder may hold "experts.gate_proj" as "experts.0.gate_proj.weight" and so on. */
static const struct tensor *gathered(struct builder *builder, enum role role, uint32_t rows, uint32_t columns)
{
    uint32_t experts = builder->config->routing->experts;
    struct name all = name_of(builder, role), one;
    const char *matrix = strrchr(all.text, '.');
    const void **runs = allocate(builder, experts, sizeof *runs);
    struct tensor view = {.rows = experts * rows, .columns = columns, .runs = runs, .run_rows = rows};
    for (uint32_t i = 0; runs && i < experts; i++) {
        snprintf(one.text, sizeof one.text, "%.*s.%u%.16s.weight", (int)(matrix - all.text), all.text, i, matrix);
        const struct tensor *expert = bind(builder, one, rows, columns);
        if (!expert)
            return NULL;
        if (i > 0 && expert->type != view.type)
            builder->status = FAIL(builder->err, INGOT_UNSUPPORTED, "%s: tensor %s is %s, unlike the expert before it",
                                   builder->source->path, one.text, weight_traits[expert->type].name);
        view.type = expert->type;
        runs[i] = expert->data;
    }
    view.name = allocated(builder, arena_format(builder->source->arena, "%s.weight", all.text));
    return kept(builder, view);
}

const struct tensor *experts_of(struct builder *builder, enum role role)
{
    const struct config *config = builder->config;
    bool is_down = role == ROLE_EXPERTS_DOWN;
    uint32_t rows = is_down ? config->hidden : config->expert_width, all_rows = config->routing->experts * rows;
    uint32_t columns = is_down ? config->expert_width : config->hidden;
    if (!is_down && has_weight(builder, ROLE_EXPERTS_GATE_AND_UP))
        return half_of(builder, weight_of(builder, ROLE_EXPERTS_GATE_AND_UP, 2 * all_rows, columns), rows,
                       role == ROLE_EXPERTS_UP);
    if (builder->source->format == SOURCE_GGUF || has_weight(builder, role))
        return weight_of(builder, role, all_rows, columns);
    return gathered(builder, role, rows, columns);
}
