#include "ops/cases.h"

#include <math.h>

#define SPANS(...) ((const struct row_run[]){__VA_ARGS__, {0}})
#define AT(position, rows) .start = (position), .count = (rows)
#define DECODE(length) AT((length)-1, 1)
#define HEADS(kv, per_group, size) .kv_heads = (kv), .group = (per_group), .head_size = (size)
#define SHAPE(n, k) .outputs = (n), .width = (k)

/* clang-format off */
#define LENGTHS SPANS({DECODE(1)}, {DECODE(31)}, {DECODE(32)}, {DECODE(33)}, {DECODE(64)}, {DECODE(65)}, \
                      {DECODE(255)}, {DECODE(256)}, {DECODE(257)})
#define LONGEST SPANS({DECODE(32768)})
#define CHUNKS  SPANS({AT(0, 32)}, {AT(5, 31)}, {AT(47, 32)}, {AT(241, 32)}, {AT(200, 70)})
#define DRAFTS  SPANS({AT(0, 3)}, {AT(30, 4)}, {AT(62, 5)}, {AT(64, 2)}, {AT(250, 9)}, {AT(255, 2)}, {AT(509, 8)})
#define GROWING SPANS({AT(0, 31)}, {AT(31, 1)}, {AT(32, 1)}, {AT(33, 32)}, {AT(65, 3)}, {AT(66, 1)}, {AT(67, 70)})
#define THREE_SEQUENCES SPANS( \
    {AT(300, 1), 0}, {AT(128, 1), 1, true}, {AT(191, 1), 2, true}, \
    {AT(192, 4), 2}, {AT(301, 1), 0, true}, {AT(129, 9), 1, true}, \
    {AT(138, 1), 1}, {AT(302, 27), 0, true}, {AT(196, 3), 2, true})

#define KEPT(position, rows) AT(position, rows), .keeps = true
#define ROW_BY_ROW SPANS({AT(0, 1)}, {AT(1, 1)}, {AT(2, 1)}, {AT(3, 1)}, {AT(4, 1)}, {AT(0, 1)}, {AT(100, 1)}, {AT(101, 1)})
#define IN_CHUNKS  SPANS({AT(0, 2)}, {AT(2, 32)}, {AT(34, 1)}, {AT(35, 31)}, {AT(66, 3)}, {AT(69, 100)}, {AT(169, 1)})
#define GOING_BACK SPANS({KEPT(0, 5)}, {AT(1, 1)}, {KEPT(2, 9)}, {KEPT(4, 2)}, {KEPT(6, 32)}, {AT(37, 2)}, {AT(9, 4)})
#define IN_COMPANY SPANS( \
    {AT(0, 1), 0}, {AT(0, 5), 1, true}, \
    {AT(5, 1), 1}, {AT(0, 1), 2, true}, {AT(1, 1), 0, true}, \
    {AT(1, 4), 2, .keeps = true}, {AT(2, 20), 0, true}, {AT(6, 8), 1, true, true}, \
    {AT(8, 1), 1}, {AT(22, 2), 0, true}, {AT(3, 3), 2, true})
#define RULE(keys, values, key_size, value_size, tiled) .rule = {keys, values, key_size, value_size, tiled}
#define EXPERTS(all, used, renormalises) .routing = {all, used, renormalises}

#define HUGE_F16 60000

const struct op_case op_cases[] = {
    {"embed_f32",        run_embed, .type = WEIGHT_F32,  .width = 77},
    {"embed_f32_narrow", run_embed, .type = WEIGHT_F32,  .width = 1},
    {"embed_f16",        run_embed, .type = WEIGHT_F16,  .width = 45},
    {"embed_bf16",       run_embed, .type = WEIGHT_BF16, .width = 579},
    {"embed_q8_0",       run_embed, .type = WEIGHT_Q8_0, .width = 96},
    {"embed_q4_0",       run_embed, .type = WEIGHT_Q4_0, .width = 160},
    {"embed_q8_0_edges", run_embed, .type = WEIGHT_Q8_0, .width = 96, .edge_weights = true},
    {"embed_q4_0_edges", run_embed, .type = WEIGHT_Q4_0, .width = 96, .edge_weights = true},
    {"embed_q4_k",       run_embed, .type = WEIGHT_Q4_K, .width = 512},
    {"embed_q6_k",       run_embed, .type = WEIGHT_Q6_K, .width = 768},
    {"embed_q5_0",       run_embed, .type = WEIGHT_Q5_0, .width = 160},
    {"embed_q4_k_edges", run_embed, .type = WEIGHT_Q4_K, .width = 768, .edge_weights = true},
    {"embed_q6_k_edges", run_embed, .type = WEIGHT_Q6_K, .width = 768, .edge_weights = true},
    {"embed_q5_0_edges", run_embed, .type = WEIGHT_Q5_0, .width = 96,  .edge_weights = true},

    {"rms_norm_narrow",   run_rms_norm, .type = WEIGHT_F32,  .width = 5},
    {"rms_norm_odd",      run_rms_norm, .type = WEIGHT_F16,  .width = 77},
    {"rms_norm_in_place", run_rms_norm, .type = WEIGHT_BF16, .width = 576, .destination = OVER_A},
    {"rms_norm_wide",     run_rms_norm, .type = WEIGHT_F32,  .width = 4099, .most_rows = 9},
    {"rms_norm_epsilon",  run_rms_norm, .type = WEIGHT_F32,  .width = 100, .deviation = 1e-3F},
    {"rms_norm_large",    run_rms_norm, .type = WEIGHT_F32,  .width = 100, .deviation = 3e4F},
    {"rms_norm_heads_32",  run_rms_norm, .type = WEIGHT_F32,  .width = 5 * 32,   .head_size = 32},
    {"rms_norm_heads_64",  run_rms_norm, .type = WEIGHT_BF16, .width = 3 * 64,   .head_size = 64, .destination = OVER_A},
    {"rms_norm_heads_96",  run_rms_norm, .type = WEIGHT_F16,  .width = 2 * 96,   .head_size = 96, .deviation = 1e-3F},
    {"rms_norm_heads_128", run_rms_norm, .type = WEIGHT_F32,  .width = 16 * 128, .head_size = 128, .destination = OVER_A},
    {"rms_norm_heads_odd", run_rms_norm, .host_only = true, .type = WEIGHT_F32, .width = 5 * 19, .head_size = 19, .destination = OVER_A},

    {"matmul_f32",            run_matmul, .type = WEIGHT_F32,  SHAPE(45, 77)},
    {"matmul_f16",            run_matmul, .type = WEIGHT_F16,  SHAPE(131, 33)},
    {"matmul_bf16",           run_matmul, .type = WEIGHT_BF16, SHAPE(97, 203)},
    {"matmul_bf16_any_input", run_matmul, .type = WEIGHT_BF16, SHAPE(97, 203), .bf16_inputs = true},
    {"matmul_q8_0",           run_matmul, .type = WEIGHT_Q8_0, SHAPE(77, 160)},
    {"matmul_q4_0",           run_matmul, .type = WEIGHT_Q4_0, SHAPE(131, 96)},
    {"matmul_q8_0_any_input", run_matmul, BYTE_INPUTS, .type = WEIGHT_Q8_0, SHAPE(200, 288)},
    {"matmul_q4_0_any_input", run_matmul, BYTE_INPUTS, .type = WEIGHT_Q4_0, SHAPE(200, 288)},
    {"matmul_q8_0_edges",     run_matmul, .type = WEIGHT_Q8_0, SHAPE(70, 96), .edge_weights = true},
    {"matmul_q4_0_edges",     run_matmul, .type = WEIGHT_Q4_0, SHAPE(70, 96), .edge_weights = true},
    {"matmul_q8_0_subnormal", run_matmul, .type = WEIGHT_Q8_0, SHAPE(70, 64), .weight_deviation = 1e-3F},
    {"matmul_q4_0_subnormal", run_matmul, .type = WEIGHT_Q4_0, SHAPE(70, 64), .weight_deviation = 5e-5F},
    {"matmul_f16_subnormal",  run_matmul, .type = WEIGHT_F16,  SHAPE(70, 64), .weight_deviation = 2e-5F},
    {"matmul_one_input",      run_matmul, .type = WEIGHT_BF16, SHAPE(33, 1)},
    {"matmul_large_inputs",   run_matmul, .type = WEIGHT_F16,  SHAPE(40, 70), .deviation = 1e5F},
    {"matmul_deep",           run_matmul, .type = WEIGHT_BF16, SHAPE(33, 4613), .most_rows = 9},
    {"matmul_deep_q8_0",      run_matmul, .type = WEIGHT_Q8_0, SHAPE(33, 4640), .most_rows = 9},
    {"matmul_many_tiles",     run_matmul, .type = WEIGHT_BF16, SHAPE(401 * 32 + 5, 40), .most_rows = 9},
    {"matmul_many_tiles_q4_0", run_matmul, .type = WEIGHT_Q4_0, SHAPE(301 * 32 + 5, 32), .most_rows = 3},

    {"matmul_q4_k",            run_matmul, .type = WEIGHT_Q4_K, SHAPE(131, 512)},
    {"matmul_q6_k",            run_matmul, .type = WEIGHT_Q6_K, SHAPE(77, 512)},
    {"matmul_q5_0",            run_matmul, .type = WEIGHT_Q5_0, SHAPE(77, 160)},
    {"matmul_q4_k_any_input",  run_matmul, BYTE_INPUTS, .type = WEIGHT_Q4_K, SHAPE(200, 256)},
    {"matmul_q6_k_any_input",  run_matmul, BYTE_INPUTS, .type = WEIGHT_Q6_K, SHAPE(200, 256)},
    {"matmul_q4_k_edges",      run_matmul, .type = WEIGHT_Q4_K, SHAPE(70, 768), .edge_weights = true},
    {"matmul_q6_k_edges",      run_matmul, .type = WEIGHT_Q6_K, SHAPE(70, 768), .edge_weights = true},
    {"matmul_q5_0_edges",      run_matmul, .type = WEIGHT_Q5_0, SHAPE(70, 96),  .edge_weights = true},
    {"matmul_q4_k_subnormal",  run_matmul, .type = WEIGHT_Q4_K, SHAPE(70, 256), .weight_deviation = 5e-4F},
    {"matmul_q6_k_subnormal",  run_matmul, .type = WEIGHT_Q6_K, SHAPE(70, 256), .weight_deviation = 2e-2F},
    {"matmul_deep_q4_k",       run_matmul, .type = WEIGHT_Q4_K, SHAPE(33, 4864), .most_rows = 9},
    {"matmul_deep_q6_k",       run_matmul, .type = WEIGHT_Q6_K, SHAPE(33, 4864), .most_rows = 9},
    {"matmul_many_tiles_q4_k", run_matmul, .type = WEIGHT_Q4_K, SHAPE(301 * 32 + 5, 256), .most_rows = 3},
    {"matmul_many_tiles_q6_k", run_matmul, .type = WEIGHT_Q6_K, SHAPE(301 * 32 + 5, 256), .most_rows = 3},

    {"matmul_q4_1",          run_matmul, .type = WEIGHT_Q4_1,    SHAPE(70, 288), .most_rows = 9},
    {"matmul_q5_1",          run_matmul, .type = WEIGHT_Q5_1,    SHAPE(70, 288), .most_rows = 9},
    {"matmul_q2_k",          run_matmul, .type = WEIGHT_Q2_K,    SHAPE(70, 512), .most_rows = 9},
    {"matmul_q3_k",          run_matmul, .type = WEIGHT_Q3_K,    SHAPE(70, 512), .most_rows = 9},
    {"matmul_q5_k",          run_matmul, .type = WEIGHT_Q5_K,    SHAPE(70, 512), .most_rows = 9},
    {"matmul_iq2_s",         run_matmul, .type = WEIGHT_IQ2_S,   SHAPE(70, 512), .most_rows = 9},
    {"matmul_iq3_xxs",       run_matmul, .type = WEIGHT_IQ3_XXS, SHAPE(70, 512), .most_rows = 9},
    {"matmul_iq3_s",         run_matmul, .type = WEIGHT_IQ3_S,   SHAPE(70, 512), .most_rows = 9},
    {"matmul_iq4_nl",        run_matmul, .type = WEIGHT_IQ4_NL,  SHAPE(70, 288), .most_rows = 9},
    {"matmul_iq4_xs",        run_matmul, .type = WEIGHT_IQ4_XS,  SHAPE(70, 512), .most_rows = 9},
    {"matmul_mxfp4",         run_matmul, .type = WEIGHT_MXFP4,   SHAPE(70, 288), .most_rows = 9},
    {"matmul_q3_k_edges",    run_matmul, .type = WEIGHT_Q3_K,    SHAPE(70, 768), .most_rows = 9, .edge_weights = true},
    {"matmul_iq4_xs_edges",  run_matmul, .type = WEIGHT_IQ4_XS,  SHAPE(70, 768), .most_rows = 9, .edge_weights = true},
    {"matmul_mxfp4_edges",   run_matmul, .type = WEIGHT_MXFP4,   SHAPE(70, 768), .most_rows = 9, .edge_weights = true},
    {"embed_iq3_s",          run_embed,  .type = WEIGHT_IQ3_S,   .width = 512, .most_rows = 9},

#define MANY_ROWS(name) .host_only = true, .alone = true, .type = WEIGHT_##name, SHAPE(70, 1280), .most_rows = 31
    {"matmul_same_bits_f16",    run_matmul, MANY_ROWS(F16)},
    {"matmul_same_bits_bf16",   run_matmul, MANY_ROWS(BF16)},
    {"matmul_same_bits_q8_0",   run_matmul, MANY_ROWS(Q8_0)},
    {"matmul_same_bits_q4_0",   run_matmul, MANY_ROWS(Q4_0)},
    {"matmul_same_bits_q4_1",   run_matmul, MANY_ROWS(Q4_1)},
    {"matmul_same_bits_q5_0",   run_matmul, MANY_ROWS(Q5_0)},
    {"matmul_same_bits_q5_1",   run_matmul, MANY_ROWS(Q5_1)},
    {"matmul_same_bits_q2_k",   run_matmul, MANY_ROWS(Q2_K)},
    {"matmul_same_bits_q3_k",   run_matmul, MANY_ROWS(Q3_K)},
    {"matmul_same_bits_q4_k",   run_matmul, MANY_ROWS(Q4_K)},
    {"matmul_same_bits_q5_k",   run_matmul, MANY_ROWS(Q5_K)},
    {"matmul_same_bits_q6_k",   run_matmul, MANY_ROWS(Q6_K)},
    {"matmul_same_bits_iq2_s",  run_matmul, MANY_ROWS(IQ2_S)},
    {"matmul_same_bits_iq3_xxs", run_matmul, MANY_ROWS(IQ3_XXS)},
    {"matmul_same_bits_iq3_s",  run_matmul, MANY_ROWS(IQ3_S)},
    {"matmul_same_bits_iq4_nl", run_matmul, MANY_ROWS(IQ4_NL)},
    {"matmul_same_bits_iq4_xs", run_matmul, MANY_ROWS(IQ4_XS)},
    {"matmul_same_bits_mxfp4",  run_matmul, MANY_ROWS(MXFP4)},

    {"rope_halves",            run_rope, .pairing = ROPE_HALVES,   .width = 3 * 64,  .head_size = 64},
    {"rope_adjacent",          run_rope, .pairing = ROPE_ADJACENT, .width = 3 * 64,  .head_size = 64},
    {"rope_halves_in_place",   run_rope, .pairing = ROPE_HALVES,   .width = 5 * 128, .head_size = 128, .destination = OVER_A},
    {"rope_adjacent_in_place", run_rope, .pairing = ROPE_ADJACENT, .width = 256,     .head_size = 256, .destination = OVER_A},
    {"rope_halves_odd",        run_rope, .host_only = true, .pairing = ROPE_HALVES,   .width = 3 * 38, .head_size = 38},
    {"rope_adjacent_odd",      run_rope, .host_only = true, .pairing = ROPE_ADJACENT, .width = 3 * 38, .head_size = 38},
    {"rope_partial_halves",    run_rope, .pairing = ROPE_HALVES,   .width = 2 * 256, .head_size = 256, .turned = 64, .destination = OVER_A},
    {"rope_partial_adjacent",  run_rope, .pairing = ROPE_ADJACENT, .width = 3 * 128, .head_size = 128, .turned = 64},
    {"rope_partial_magnitude", run_rope, .pairing = ROPE_HALVES,   .width = 3 * 128, .head_size = 128, .turned = 64, .magnitude = 1.14F},
    {"rope_magnitude",         run_rope, .pairing = ROPE_ADJACENT, .width = 3 * 64,  .head_size = 64,  .magnitude = 1.35F},
    {"rope_partial_odd",       run_rope, .host_only = true, .pairing = ROPE_HALVES, .width = 3 * 37, .head_size = 37, .turned = 10},

    {"bias",            run_bias, .type = WEIGHT_F32,  .width = 77},
    {"bias_over_a",     run_bias, .type = WEIGHT_BF16, .width = 896, .destination = OVER_A},
    {"gate",            run_gate, .width = 77,   .deviation = 2},
    {"gate_over_a",     run_gate, .width = 1024, .destination = OVER_A},
    {"gate_large",      run_gate, .width = 100,  .deviation = 60},
    {"gate_one",        run_gate, .width = 77,   .one_gate = true, .deviation = 2},
    {"gate_one_over_a", run_gate, .width = 576,  .one_gate = true, .destination = OVER_A},

    {"convolution_rows",       run_recurrent, .type = WEIGHT_F32,  .taps = 4, .width = 96,   .spans = ROW_BY_ROW},
    {"convolution_chunks",     run_recurrent, .type = WEIGHT_BF16, .taps = 4, .width = 608,  .spans = IN_CHUNKS},
    {"convolution_going_back", run_recurrent, .type = WEIGHT_F16,  .taps = 4, .width = 160,  .spans = GOING_BACK},
    {"convolution_sequences",  run_recurrent, .type = WEIGHT_F32,  .taps = 4, .width = 6144, .spans = IN_COMPANY},
    {"convolution_two_taps",   run_recurrent, .type = WEIGHT_F32,  .taps = 2, .width = 32,   .spans = IN_COMPANY},
    {"convolution_odd",        run_recurrent, .host_only = true, .type = WEIGHT_F32, .taps = 7, .width = 1101, .spans = GOING_BACK},
    {"convolution_same_bits",  run_recurrent_alone, .type = WEIGHT_F32, .taps = 4, .width = 96, .spans = IN_COMPANY},

    {"delta_rule_rows",       run_recurrent, RULE(2, 4, 32, 32, false),   .spans = ROW_BY_ROW},
    {"delta_rule_chunks",     run_recurrent, RULE(2, 4, 64, 32, true),    .spans = IN_CHUNKS},
    {"delta_rule_going_back", run_recurrent, RULE(1, 3, 32, 96, false),   .spans = GOING_BACK},
    {"delta_rule_sequences",  run_recurrent, RULE(2, 6, 128, 128, true),  .spans = IN_COMPANY},
    {"delta_rule_many_heads", run_recurrent, RULE(16, 48, 32, 32, false), .spans = ROW_BY_ROW},
    {"delta_rule_epsilon",    run_recurrent, RULE(2, 2, 32, 64, false),   .spans = IN_COMPANY, .deviation = 2e-4F},
    {"delta_rule_extremes",   run_recurrent, RULE(4, 4, 32, 32, false),   .spans = IN_COMPANY, .weight_deviation = 50},
    {"delta_rule_convolved",  run_recurrent, RULE(2, 4, 64, 64, false),   .spans = GOING_BACK, .taps = 4},
    {"delta_rule_odd",        run_recurrent, .host_only = true, RULE(3, 6, 19, 75, true), .spans = IN_COMPANY, .taps = 3},
    {"delta_rule_same_bits",  run_recurrent_alone, RULE(2, 4, 32, 64, true), .spans = IN_COMPANY, .taps = 4},
    {"delta_rule_same_bits_chunk", run_recurrent_alone, RULE(1, 2, 64, 32, false), .spans = SPANS({AT(0, 3)}, {AT(3, 32)})},

    {"route",      run_route, .host_only = true, EXPERTS(60, 4, false)},
    {"route_ties", run_route, .host_only = true, EXPERTS(256, 8, true), .ties = true},
    {"route_all",  run_route, .host_only = true, EXPERTS(5, 5, false),  .ties = true},

    {"experts_f32",      run_experts, .type = WEIGHT_F32,  EXPERTS(4, 2, true),    SHAPE(32, 64)},
    {"experts_f16",      run_experts, .type = WEIGHT_F16,  EXPERTS(8, 1, false),   SHAPE(96, 32), .adds = true},
    {"experts_bf16",     run_experts, .type = WEIGHT_BF16, EXPERTS(16, 4, false),  SHAPE(64, 160), .bf16_inputs = true},
    {"experts_all_used", run_experts, .type = WEIGHT_BF16, EXPERTS(3, 3, true),    SHAPE(32, 96), .adds = true, .bf16_inputs = true},
    {"experts_many",     run_experts, .type = WEIGHT_BF16, EXPERTS(256, 8, true),  SHAPE(32, 64), .most_rows = 32, .bf16_inputs = true},
    {"experts_ties",     run_experts, .type = WEIGHT_F16,  EXPERTS(128, 8, true),  SHAPE(32, 32), .most_rows = 32, .ties = true},
    {"experts_q8_0",     run_experts, BYTE_INPUTS, .type = WEIGHT_Q8_0, EXPERTS(32, 8, true), SHAPE(96, 128), .most_rows = 32},
    {"experts_q4_0",     run_experts, BYTE_INPUTS, .type = WEIGHT_Q4_0, EXPERTS(8, 2, true),  SHAPE(128, 160), .adds = true},
    {"experts_q4_k",     run_experts, BYTE_INPUTS, .type = WEIGHT_Q4_K, EXPERTS(6, 2, true),  SHAPE(256, 256), .most_rows = 32, .adds = true},
    {"experts_q6_k",     run_experts, BYTE_INPUTS, .type = WEIGHT_Q6_K, EXPERTS(4, 2, false), SHAPE(256, 256), .most_rows = 9},
    {"experts_busy",     run_experts, BYTE_INPUTS, .host_only = true, .alone = true, .type = WEIGHT_Q4_0, EXPERTS(2, 2, true), SHAPE(256, 256), .most_rows = 301},
    {"experts_odd",      run_experts, .host_only = true, .type = WEIGHT_F32, EXPERTS(7, 3, false), SHAPE(75, 45)},

    {"add",           run_add,    .width = 77},
    {"add_over_a",    run_add,    .width = 579,  .destination = OVER_A},
    {"add_over_b",    run_add,    .width = 33,   .destination = OVER_B},
    {"swiglu",        run_swiglu, .width = 77,   .deviation = 2},
    {"swiglu_over_a", run_swiglu, .width = 1541, .destination = OVER_A},
    {"swiglu_over_b", run_swiglu, .width = 33,   .destination = OVER_B},
    {"swiglu_large",  run_swiglu, .width = 100,  .deviation = 60},
    {"swiglu_huge",   run_swiglu, .width = 100,  .deviation = 1e4F},

    {"attention_lengths_1x64",  run_attention, HEADS(3, 1, 64),  .spans = LENGTHS},
    {"attention_lengths_1x128", run_attention, HEADS(2, 1, 128), .spans = LENGTHS},
    {"attention_lengths_1x256", run_attention, HEADS(1, 1, 256), .spans = LENGTHS},
    {"attention_lengths_3x64",  run_attention, HEADS(3, 3, 64),  .spans = LENGTHS},
    {"attention_lengths_3x128", run_attention, HEADS(1, 3, 128), .spans = LENGTHS},
    {"attention_lengths_3x256", run_attention, HEADS(2, 3, 256), .spans = LENGTHS},
    {"attention_lengths_8x64",  run_attention, HEADS(1, 8, 64),  .spans = LENGTHS},
    {"attention_lengths_8x128", run_attention, HEADS(2, 8, 128), .spans = LENGTHS},
    {"attention_lengths_8x256", run_attention, HEADS(1, 8, 256), .spans = LENGTHS},
    {"attention_odd_head",      run_attention, .host_only = true, HEADS(2, 5, 38), .spans = GROWING, .appends = true},

    {"attention_32768_8x64",  run_attention, LONG_SUMS, HEADS(1, 8, 64),  .spans = LONGEST},
    {"attention_32768_3x128", run_attention, LONG_SUMS, HEADS(1, 3, 128), .spans = LONGEST, .first_score = 12, .last_score = 13},
    {"attention_32768_1x256", run_attention, LONG_SUMS, HEADS(1, 1, 256), .spans = LONGEST, .first_score = 13, .last_score = 12},
    {"attention_32768_draft", run_attention, LONG_SUMS, HEADS(1, 3, 64),  .spans = SPANS({AT(32765, 3)}), .appends = true},

    {"attention_chunks_1x128", run_attention, HEADS(2, 1, 128), .spans = CHUNKS},
    {"attention_chunks_3x64",  run_attention, HEADS(2, 3, 64),  .spans = CHUNKS, .appends = true},
    {"attention_chunks_8x64",  run_attention, HEADS(1, 8, 64),  .spans = CHUNKS},
    {"attention_chunks_3x256", run_attention, HEADS(1, 3, 256), .spans = SPANS({AT(241, 32)}), .appends = true},
    {"attention_drafts_1x256", run_attention, HEADS(1, 1, 256), .spans = DRAFTS},
    {"attention_drafts_3x64",  run_attention, HEADS(2, 3, 64),  .spans = DRAFTS},
    {"attention_drafts_8x128", run_attention, HEADS(1, 8, 128), .spans = DRAFTS, .appends = true},

    {"attention_same_bits_split", run_attention, .host_only = true, .alone = true, HEADS(2, 3, 64), .appends = true,
     .spans = SPANS({AT(505, 20)}, {AT(1000, 50)}, {AT(1530, 12)})},

    {"attention_dominant_both",  run_attention, HEADS(2, 3, 64), .spans = DRAFTS, .first_score = 9, .last_score = 10},
    {"attention_dominant_first", run_attention, LONG_SUMS, HEADS(1, 8, 64),  .spans = DRAFTS, .first_score = 200, .last_score = 50},
    {"attention_dominant_last",  run_attention, LONG_SUMS, HEADS(1, 3, 128), .spans = DRAFTS, .first_score = 50, .last_score = 200},

    {"attention_stale_lengths",  run_attention, HEADS(2, 3, 64),  .spans = LENGTHS, .stale = HUGE_F16},
    {"attention_stale_drafts",   run_attention, HEADS(1, 8, 128), .spans = DRAFTS,  .stale = HUGE_F16, .appends = true},
    {"attention_stale_chunks",   run_attention, HEADS(1, 1, 64),  .spans = CHUNKS,  .stale = HUGE_F16, .appends = true},
    {"attention_stale_infinite", run_attention, .host_only = true, HEADS(2, 3, 64), .spans = DRAFTS, .stale = INFINITY},

    {"attention_sequences_3x64",  run_attention, HEADS(3, 3, 64),  .spans = THREE_SEQUENCES, .shared_blocks = 2, .appends = true},
    {"attention_sequences_8x128", run_attention, HEADS(1, 8, 128), .spans = THREE_SEQUENCES, .shared_blocks = 2, .stale = HUGE_F16},

    {"cache_append_3x64",     run_attention, HEADS(3, 3, 64),  .spans = GROWING, .appends = true},
    {"cache_append_1x256",    run_attention, HEADS(2, 1, 256), .spans = GROWING, .appends = true},
    {"cache_append_rounding", run_attention, HALF_CACHE, HEADS(2, 3, 128), .spans = GROWING, .appends = true},

    {"layers_bf16",        run_layers,        HALF_CACHE,  .type = WEIGHT_BF16, .bf16_inputs = true},
    {"layers_q8_0",        run_layers,        BYTE_INPUTS, .type = WEIGHT_Q8_0},
    {"layers_q4_k",        run_layers,        BYTE_INPUTS, .type = WEIGHT_Q4_K},
    {"layers_q6_k",        run_layers,        BYTE_INPUTS, .type = WEIGHT_Q6_K},
    {"chosen_logits",      run_chosen_logits, .type = WEIGHT_F16},
    {"chosen_logits_q8_0", run_chosen_logits, BYTE_INPUTS, .type = WEIGHT_Q8_0},
    {"same_bits_alone_bf16",   run_rows_alone,    HALF_CACHE,  .type = WEIGHT_BF16, .bf16_inputs = true},
    {"same_bits_alone_q4_0",   run_rows_alone,    BYTE_INPUTS, .type = WEIGHT_Q4_0},
    {"same_bits_alone_q4_k",   run_rows_alone,    BYTE_INPUTS, .type = WEIGHT_Q4_K},
    {"same_bits_alone_q6_k",   run_rows_alone,    BYTE_INPUTS, .type = WEIGHT_Q6_K},
    {"same_bits_threads_f32",  run_thread_counts, HALF_CACHE,  .host_only = true, .type = WEIGHT_F32},
    {"same_bits_threads_q8_0", run_thread_counts, BYTE_INPUTS, .host_only = true, .type = WEIGHT_Q8_0},

    {"hybrid_chosen_logits",  run_hybrid_head,    .host_only = true, .type = WEIGHT_F16},
    {"hybrid_same_bits_f32",  run_hybrid_threads, .host_only = true, .type = WEIGHT_F32},
    {"hybrid_same_bits_q8_0", run_hybrid_threads, BYTE_INPUTS, .host_only = true, .type = WEIGHT_Q8_0},
};
/* clang-format on */

const size_t n_op_cases = COUNT_OF(op_cases);
