/* Each Tensix instruction that the kernels use gives the same bits on our simulator as on ttsim, on random numbers
 * among which are zeros, denormals, infinities and NaNs. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "script.h"
#include "tensix/loader.h"
#include "tensix/protocol/isa.h"
#include "tensix/protocol/weights.h"
#include "testing.h"

enum {
    EXIT_SKIPPED = 77,
    SEEDS = 10,
    DST_STRIP = 16,
    DST_TILE = 64,
    TILE_ROWS = 64,
    FREE_VECTORS = 8,
    CONSTANT_ZERO = 9,
    CONSTANT_ONE
};

extern const ingot_program player_program;

static struct card ours, theirs;
static uint64_t random_state;
static struct command script[MOST_COMMANDS];
static uint32_t n_commands, inputs_used, outputs_used;
static uint8_t inputs[DATA_BYTES];

static uint32_t below(uint32_t bound)
{
    return (uint32_t)(random_bits(&random_state) % bound);
}

/* ---- Numbers ---- */

/* Neighbours must be of a size for sums to round and cancel, so a tile has a centre, a spread and a rate of oddities.
 */
struct mix {
    uint32_t exponent_bits, centre, spread, oddities;
};

static struct mix random_mix(uint32_t exponent_bits)
{
    static const uint32_t spreads[] = {1, 3, 12, 40, 256};
    static const uint32_t oddities[] = {0, 0, 1, 16, 200};
    uint32_t exponents = 1U << exponent_bits;
    return (struct mix){exponent_bits, below(3) ? exponents / 2 : below(exponents), spreads[below(5)],
                        oddities[below(5)]};
}

/* In the top bits of a word. */
static uint32_t random_number(struct mix mix)
{
    uint32_t mantissa_bits = 31 - mix.exponent_bits;
    uint32_t top = (1U << mix.exponent_bits) - 1;
    uint32_t exponent = (mix.centre + below(mix.spread) - mix.spread / 2) & top;
    uint32_t mantissa = below(1U << mantissa_bits);
    if (below(4) == 0)
        mantissa =
            below(2) ? mantissa & UINT32_MAX << below(mantissa_bits) : mantissa | ((1U << below(mantissa_bits)) - 1);
    if (below(256) < mix.oddities) {
        exponent = below(3) ? 0 : top;
        mantissa = below(2) ? 0 : mantissa;
    }
    return below(2) << 31 | exponent << mantissa_bits | mantissa;
}

/* Returns their address. */
static uint32_t add_numbers(enum number_format format, uint32_t count)
{
    uint32_t bytes = format == FORMAT_FP32 ? 4 : format == FORMAT_FP16 || format == FORMAT_BF16 ? 2 : 1;
    struct mix mix = random_mix(format == FORMAT_FP16 ? 5 : 8);
    uint32_t address = INPUTS + inputs_used;
    assert_true(inputs_used + count * bytes <= DATA_BYTES);
    for (uint32_t i = 0; i < count; i++, inputs_used += bytes) {
        uint32_t number = bytes == 1 ? below(256) : random_number(mix) >> (32 - 8 * bytes);
        memcpy(inputs + inputs_used, &number, bytes);
    }
    return address;
}

/* ---- Scripts ---- */

static void add(enum verb verb, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    assert_true(n_commands < MOST_COMMANDS);
    script[n_commands++] = (struct command){verb, a, b, c, d};
}

static void fill_tile(uint32_t row)
{
    add(PLAY_TO_DST, add_numbers(FORMAT_FP32, TILE_VALUES), row, TILE_STRIPS, 0);
}

static void keep_tile(uint32_t row, enum number_format format)
{
    add(PLAY_PACK, OUTPUTS + outputs_used, row, TILE_STRIPS, format);
    outputs_used += format == FORMAT_FP32 ? TILE_BYTES : TILE_BYTES / 2;
    assert_true(outputs_used <= DATA_BYTES);
}

static void vector(enum opcode opcode, uint32_t fields)
{
    add(PLAY_VECTOR, (uint32_t)opcode << OPCODE_SHIFT | fields, 0, 0, 0);
}

struct instruction_case {
    const char *name;
    void (*write_round)(const struct instruction_case *c);
    uint32_t from, to, transposed; /* formats */
    enum opcode opcode;            /* with */
    uint32_t fixed, random;        /* these bits set, and these at random */
};

static void round_trip(const struct instruction_case *c)
{
    fill_tile(0);
    keep_tile(0, c->to);
}

static void pack_halves(const struct instruction_case *c)
{
    uint32_t strips = 1 + below(WIDE_STRIPS);
    fill_tile(0);
    fill_tile(DST_TILE);
    add(PLAY_PACK_HALVES, OUTPUTS + outputs_used, below(WIDE_STRIPS - strips + 1) * DST_STRIP, strips, c->to);
    outputs_used += strips * STRIP_BYTES / 2;
}

/* Any tile of Dst, with numbers to add to, or with zeros that hide no small product. */
static uint32_t start_sums(void)
{
    uint32_t dst = below(8) * DST_TILE;
    fill_tile(dst);
    for (uint32_t row = below(2) * DST_TILE; row < DST_TILE; row += 2)
        vector(SFPSTORE, CONSTANT_ZERO << 20 | SFPLOAD_FP32 << 16 | (dst + row));
    return dst;
}

/* This and the next start some rows into their numbers. */
static void give_inputs(enum number_format from, enum number_format to, uint32_t rows)
{
    uint32_t first = below(3) * STRIP_ROWS;
    add(PLAY_INPUTS_AT, add_numbers(from, (first + rows) * FACE_SIDE), from, to, 0);
    add(PLAY_INPUT_ROWS, first, rows, 0, 0);
}

static void give_weights(const struct instruction_case *c, uint32_t rows)
{
    uint32_t first = below(3) * FACE_SIDE;
    add(PLAY_WEIGHTS_AT, add_numbers(c->from, (first + rows) * FACE_SIDE), c->from, c->to, c->transposed);
    add(PLAY_WEIGHT_ROWS, first, rows, 0, 0);
}

static void end_product(uint32_t dst)
{
    add(PLAY_RELEASE, 0, 0, 0, 0);
    keep_tile(dst, FORMAT_FP32);
}

static void product(const struct instruction_case *c)
{
    uint32_t strips = 1 + below(TILE_STRIPS), dst = start_sums();
    give_inputs(FORMAT_FP32, c->to == FORMAT_FP16 ? FORMAT_FP16 : FORMAT_TF32, strips * DST_STRIP);
    give_weights(c, TILE_ROWS);
    add(PLAY_STRIPS, dst, strips, 0, 0);
    end_product(dst);
}

static void tile_products(const struct instruction_case *c)
{
    uint32_t tiles = 1 + below(TILE_STRIPS), dst = start_sums();
    give_inputs(FORMAT_FP32, FORMAT_TF32, tiles * DST_STRIP);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        give_weights(c, TILE_ROWS);
        add(PLAY_TILE, dst + below(TILE_STRIPS) * DST_STRIP, below(2) ? 2 : 4, 0, 0);
    }
    end_product(dst);
}

static void face_product(const struct instruction_case *c)
{
    uint32_t dst = start_sums();
    give_inputs(FORMAT_FP32, FORMAT_TF32, TILE_ROWS);
    add(PLAY_WEIGHTS_AT, add_numbers(c->from, TILE_VALUES), c->from, c->to, 0);
    add(PLAY_HALF_FACE, below(4) * FACE_SIDE, 0, 0, 0);
    add(PLAY_FACE, dst, 0, 0, 0);
    end_product(dst);
}

static void block_products(const struct instruction_case *c)
{
    uint32_t strips = 1 + below(WIDE_STRIPS), stripes = 1 + below(4);
    for (uint32_t tile = 0; tile < 2 * stripes; tile++)
        fill_tile(tile * DST_TILE);
    add(PLAY_RECORD, strips, 0, 0, 0);
    give_inputs(c->from, c->to, strips * STRIP_ROWS);
    for (uint32_t stripe = 0; stripe < stripes; stripe++) {
        give_weights(c, TILE_ROWS / 2);
        add(PLAY_BLOCK, strips, stripe + 1 == stripes, 0, 0);
    }
    for (uint32_t tile = 0; tile < 2 * stripes; tile++)
        keep_tile(tile * DST_TILE, FORMAT_FP32);
}

/* Random numbers in place of the identity and the zeros show more. */
static void copy(const struct instruction_case *c)
{
    uint32_t dst = below(8) * DST_TILE;
    give_inputs(FORMAT_FP32, FORMAT_TF32, FACE_SIDE + STRIP_ROWS);
    give_weights(c, TILE_ROWS);
    add(PLAY_COPY, dst, c->from == FORMAT_BFP4, 0, 0);
    end_product(dst);
}

static void broadcast(const struct instruction_case *c)
{
    uint32_t first = below(4) * STRIP_ROWS;
    uint32_t exponents = c->from == FORMAT_BFP8 ? NESTED_EXPONENT_BYTES : 0;
    fill_tile(0);
    fill_tile(DST_TILE);
    add(PLAY_INPUTS_AT, add_numbers(c->from, exponents + (first + STRIP_ROWS) * FACE_SIDE), c->from, c->to, 0);
    add(PLAY_BROADCAST, first, STRIP_ROWS, 0, 0);
    for (uint32_t row = 0; c->to != FORMAT_TF32 && row < DST_TILE; row += 2) {
        vector(SFPLOAD, (c->to == FORMAT_FP16 ? SFPLOAD_LIKE_B : SFPLOAD_BF16) << 16 | row);
        vector(SFPSTORE, SFPLOAD_FP32 << 16 | (DST_TILE + row));
    }
    keep_tile(0, FORMAT_FP32);
    keep_tile(DST_TILE, FORMAT_FP32);
}

static void move_from_origin(const struct instruction_case *c)
{
    (void)c;
    uint32_t dst = start_sums();
    for (uint32_t move = 0; move < DST_STRIP; move++) {
        add(PLAY_ORIGIN, dst + below(DST_TILE / 2 / QUAD_ROWS) * QUAD_ROWS, 0, 0, 0);
        vector(SFPLOAD, SFPLOAD_FP32 << 16 | 2 * below(DST_TILE / 4));
        vector(SFPSTORE, SFPLOAD_FP32 << 16 | 2 * below(DST_TILE / 4));
    }
    add(PLAY_ORIGIN, 0, 0, 0, 0);
    keep_tile(dst, FORMAT_FP32);
}

/* A store flushes denormals, so each register is stored again with the bits of 1.0 added. */
static void lanewise(const struct instruction_case *c)
{
    fill_tile(0);
    for (uint32_t index = 0; index < FREE_VECTORS; index++)
        vector(SFPLOAD, index << 20 | SFPLOAD_FP32 << 16 | 2 * below(DST_TILE / 2));
    for (uint32_t row = 0; row < DST_TILE; row += 4 * FREE_VECTORS) {
        for (uint32_t repeat = 0; repeat < FREE_VECTORS; repeat++)
            vector(c->opcode, c->fixed | (below(1 << 24) & c->random));
        vector(SFPENCC, SFPENCC_RESTORE_LANES);
        for (uint32_t index = 0; index < FREE_VECTORS; index++) {
            vector(SFPSTORE, index << 20 | SFPLOAD_FP32 << 16 | (row + 4 * index));
            vector(SFPIADD, CONSTANT_ONE << 8 | index << 4 | SFPIADD_KEEP_LANES);
            vector(SFPSTORE, index << 20 | SFPLOAD_FP32 << 16 | (row + 4 * index + 2));
        }
    }
    keep_tile(0, FORMAT_FP32);
}

/* ttsim takes only a constant that is the same in every lane. */
static void constant(const struct instruction_case *c)
{
    (void)c;
    uint32_t programmable = 11 + below(4);
    uint32_t number = random_number(random_mix(8));
    vector(SFPLOADI, SFPLOADI_BF16 << 16 | number >> 16);
    vector(SFPLOADI, SFPLOADI_LOW_HALF << 16 | (number & 0xFFFF));
    vector(SFPCONFIG, programmable << 4);
    vector(SFPMOV, programmable << 8 | 1 << 4);
    vector(SFPSTORE, 1 << 20 | SFPLOAD_FP32 << 16);
    keep_tile(0, FORMAT_FP32);
}

enum { ANY_TO = 7 << 4, ANY_FROM = 7 << 8, ANY_FACTORS = 7 << 12 | 7 << 16, ANY_IMMEDIATE = 0xFFF << 12 };

#define UNPACKED(name, write_round, in, out, flipped)                                       \
    {                                                                                       \
        name, write_round, .from = FORMAT_##in, .to = FORMAT_##out, .transposed = (flipped) \
    }
#define LANEWISE(name, instruction, set, at_random)                                    \
    {                                                                                  \
        name, lanewise, .opcode = (instruction), .fixed = (set), .random = (at_random) \
    }

static const struct instruction_case cases[] = {
    UNPACKED("UNPACR and PACR, fp32", round_trip, FP32, FP32, false),
    UNPACKED("PACR to fp16", round_trip, FP32, FP16, false),
    UNPACKED("PACR to fp16, by halves", pack_halves, FP32, FP16, false),
    UNPACKED("PACR to bf16", round_trip, FP32, BF16, false),
    UNPACKED("PACR to bf16, by halves", pack_halves, FP32, BF16, false),
    UNPACKED("MVMUL, tf32", product, FP32, TF32, false),
    UNPACKED("MVMUL, bf16", product, BF16, BF16, false),
    UNPACKED("MVMUL, fp16", product, FP16, FP16, false),
    UNPACKED("MVMUL, fp16 transposed", product, FP16, FP16, true),
    UNPACKED("MVMUL, 8-bit integers", product, BFP8, BFP8, false),
    UNPACKED("MVMUL, 4-bit integers", product, BFP4, BFP4, false),
    UNPACKED("MVMUL by tiles, tf32", tile_products, FP32, TF32, false),
    UNPACKED("MVMUL by tiles, bf16", tile_products, BF16, BF16, false),
    UNPACKED("MVMUL by tiles, 8-bit integers", tile_products, BFP8, BFP8, false),
    UNPACKED("MVMUL by tiles, 4-bit integers", tile_products, BFP4, BFP4, false),
    UNPACKED("MVMUL by one face", face_product, BFP4, BFP4, false),
    UNPACKED("MVMUL by blocks, through REPLAY", block_products, BF16, BF16, false),
    UNPACKED("MVMUL as a copy, tf32", copy, FP32, TF32, false),
    UNPACKED("MVMUL as a copy, bf16", copy, BF16, BF16, false),
    UNPACKED("MVMUL as a copy, 8-bit integers", copy, BFP8, BFP8, false),
    UNPACKED("MVMUL as a copy, 4-bit integers", copy, BFP4, BFP4, false),
    UNPACKED("MOVB2D, tf32", broadcast, FP32, TF32, false),
    UNPACKED("MOVB2D and SFPLOAD, fp16", broadcast, FP16, FP16, false),
    UNPACKED("MOVB2D and SFPLOAD, bf16", broadcast, BF16, BF16, false),
    UNPACKED("MOVB2D and SFPLOAD, block floats", broadcast, BFP8, BFP8, false),
    {"SFPLOAD and SFPSTORE from an origin", move_from_origin, .opcode = SETC16},
    LANEWISE("SFPLOAD and SFPSTORE", SFPNOP, 0, 0),
    LANEWISE("SFPLOADI, high half", SFPLOADI, SFPLOADI_BF16 << 16, 7 << 20 | 0xFFFF),
    LANEWISE("SFPLOADI, low half", SFPLOADI, SFPLOADI_LOW_HALF << 16, 7 << 20 | 0xFFFF),
    LANEWISE("SFPMAD", SFPMAD, 0, ANY_TO | ANY_FROM | ANY_FACTORS | SFPMAD_NEGATE_PRODUCT),
    LANEWISE("SFPMAD, negated addend", SFPMAD, SFPMAD_NEGATE_ADDEND, ANY_TO | ANY_FROM | ANY_FACTORS),
    LANEWISE("SFPMAD as a sum", SFPMAD, CONSTANT_ONE << 16, ANY_TO | ANY_FROM | 7 << 12 | SFPMAD_NEGATE_PRODUCT),
    LANEWISE("SFPADDI", SFPADDI, 0, ANY_TO | 0xFFFF << 8),
    LANEWISE("SFPIADD", SFPIADD, SFPIADD_KEEP_LANES, ANY_TO | ANY_FROM | SFPIADD_SUBTRACT),
    LANEWISE("SFPIADD and SFPENCC, masking lanes", SFPIADD, SFPIADD_IMMEDIATE, ANY_TO | ANY_FROM | ANY_IMMEDIATE),
    LANEWISE("SFPSHFT", SFPSHFT, SFPSHFT_IMMEDIATE, ANY_TO | ANY_IMMEDIATE),
    LANEWISE("SFPSHFT2", SFPSHFT2, SFPSHFT2_ROTATE_ROW, ANY_TO | ANY_FROM),
    LANEWISE("SFPSWAP", SFPSWAP, SFPSWAP_ORDER, ANY_TO | ANY_FROM),
    LANEWISE("SFPMOV", SFPMOV, 0, ANY_TO | ANY_FROM),
    LANEWISE("SFPARECIP", SFPARECIP, 0, ANY_TO | ANY_FROM),
    {"SFPCONFIG", constant, .opcode = SFPCONFIG},
};

/* ---- Playing ---- */

static void play(struct card *card, uint32_t *outputs)
{
    ingot_error err;
    uint32_t core = card->grid.cores[0];
    uint32_t finished = 0;
    cores_stop(card);
    assert_ok(card_write(card, core, FINISHED, &finished, sizeof finished, &err));
    assert_ok(card_write(card, core, SCRIPT, script, n_commands * sizeof script[0], &err));
    assert_ok(card_write(card, core, INPUTS, inputs, inputs_used, &err));
    assert_ok(core_start(card, &player_program, core, &err));
    for (double waited = 0; !finished;) {
        waited += card->link->ops->pause(card->link);
        assert_true(waited < card->link->patience);
        assert_ok(card_read(card, core, FINISHED, &finished, sizeof finished, &err));
    }
    assert_ok(card_read(card, core, OUTPUTS, outputs, outputs_used, &err));
}

static void test_case(void **state)
{
    enum { ROUNDS = 40, MOST_ROUND_BYTES = 16 * TILE_BYTES };
    static uint32_t expected[DATA_BYTES / sizeof(uint32_t)];
    static uint32_t got[DATA_BYTES / sizeof(uint32_t)];
    const struct instruction_case *c = *state;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        random_state = (uint64_t)(c - cases) << 32 | seed;
        n_commands = inputs_used = outputs_used = 0;
        for (uint32_t round = 0; round < ROUNDS && MAX(inputs_used, outputs_used) + MOST_ROUND_BYTES <= DATA_BYTES;
             round++)
            c->write_round(c);
        add(PLAY_END, 0, 0, 0, 0);
        play(&theirs, expected);
        play(&ours, got);
        for (uint32_t i = 0; i < outputs_used / sizeof got[0]; i++)
            if (got[i] != expected[i])
                fail_msg("seed %u, word %u: %08x, where ttsim has %08x", seed, i, got[i], expected[i]);
    }
}

static int open_both(void **state)
{
    (void)state;
    ingot_error err;
    struct link *link;
    const struct device_options options = {.library = getenv("TT_METAL_SIMULATOR"), .hazard_seed = 1};
    assert_ok(link_open_sim(&options, &link, &err));
    assert_ok(card_open(link, &ours, &err));
    assert_ok(cores_load(&ours, &player_program, NULL, 0, &err));
    assert_ok(link_open_ttsim(&options, &link, &err));
    assert_ok(card_open(link, &theirs, &err));
    assert_ok(cores_load(&theirs, &player_program, NULL, 0, &err));
    return 0;
}

static int close_both(void **state)
{
    (void)state;
    card_close(&ours);
    card_close(&theirs);
    return 0;
}

int main(void)
{
    const char *library = getenv("TT_METAL_SIMULATOR");
    if (!library || !*library) {
        puts("skipped: TT_METAL_SIMULATOR is not set");
        return EXIT_SKIPPED;
    }
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, test_case, NULL, NULL, (void *)&cases[i]};
    return cmocka_run_group_tests(tests, open_both, close_both);
}
