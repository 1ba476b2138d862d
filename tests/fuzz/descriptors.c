/* What a Tensix core checks before it runs a step. The input: two bytes that choose one of the host's own descriptors,
 * a descriptor's worth of bits to flip in it, and a step record.
 *
 * Whatever is accepted must stay in its regions, as worked out here in 64 bits from the last tile that it touches. */
#include "fuzz.h"
#include "tensix/checks.h"
#include "tensix/placement.h"
#include "tensix/protocol/ops.h"

enum { MAX_SAMPLES = 1024 };

static struct sample {
    struct core_layout layout;
    enum mode mode;
    struct descriptor descriptor;
} samples[MAX_SAMPLES];
static size_t n_samples;

/* ---- The host's descriptors: one of each op in each mode, on each board ---- */

static void keep_if_new(const struct core_layout *layout, enum mode mode, const struct descriptor *descriptor)
{
    for (const struct sample *old = samples; old < samples + n_samples; old++)
        if (old->layout.n_banks == layout->n_banks && old->mode == mode && old->descriptor.op == descriptor->op)
            return;
    samples[n_samples++] = (struct sample){*layout, mode, *descriptor};
}

static void sample_plan(const struct plan *plan, const struct grid *grid)
{
    static const struct capacity capacity = {.rows = 128, .sequences = 1, .context = 128, .blocks = 2, .slots = 1};
    struct encoding encodings[CHECK_OPS] = {0};
    struct placement placement = {0};
    EXPECT(TOOK(choose_encodings(plan, false, 1, encodings, &reason)));
    EXPECT(TOOK(place_plan(plan, &capacity, grid, grid->n_cores, encodings, &placement, &reason)));
    for (const struct placed_core *core = placement.cores; core < placement.cores + placement.n_cores; core++)
        for (enum mode mode = 0; mode < MODE_COUNT; mode++)
            for (uint32_t i = 0; i < core->queues[mode].count; i++)
                keep_if_new(&core->layout, mode, &core->queues[mode].descriptors[i]);
    placement_free(&placement);
}

static void collect_samples(void)
{
    static struct check check;
    for (uint32_t banks = 0x7F; banks <= 0xFF; banks += 0x80) {
        struct grid grid;
        EXPECT(grid_from_harvesting((struct harvesting){UINT32_MAX, banks, 0}, &grid));
        for (uint32_t i = 0; check_op(&check, i); i++) {
            sample_plan(&check.plan, &grid);
            check_free(&check);
        }
    }
}

/* ---- What each op touches ---- */

/* `count` things are dealt round `places` from `first`, and each round takes `bytes`. */
static void expect_dealt(struct region region, uint32_t address, uint32_t first, uint64_t count, uint32_t places,
                         uint64_t bytes)
{
    EXPECT(count > 0 && bytes > 0 && first < places && address >= region.address && address % NOC_ALIGNMENT == 0);
    uint64_t end = (uint64_t)region.address + region.bytes;
    EXPECT(address <= end && (first + count - 1) / places < (end - address) / bytes);
}

static void in_l1(const struct scope *scope, struct value value, uint64_t tiles)
{
    expect_dealt(scope->mode->values, value.address, value.first_member, tiles, scope->crew->members,
                 bytes_in_form(value.form, scope->crew->tile_bytes));
}

static void in_weights(const struct scope *scope, struct stripes stripes, uint64_t count, uint64_t bytes)
{
    expect_dealt(scope->core->weights, stripes.address, stripes.first_bank, count, scope->core->n_banks, bytes);
}

static void in_caches(const struct scope *scope, uint32_t address, uint64_t count, uint64_t bytes)
{
    expect_dealt(scope->core->caches, address, 0, count, scope->core->n_banks, bytes);
}

static void follow_cache(const struct scope *scope, struct cache_shape cache)
{
    in_caches(scope, cache.address, (uint64_t)cache.blocks * cache.kv_heads, cache_block_bytes(&cache));
}

static void follow_embed(const struct scope *scope, struct embed op)
{
    in_l1(scope, op.out, op.tiles);
    in_weights(scope, op.table, op.tiles, (uint64_t)op.table_rows * TILE_ROW_BYTES);
}

static void follow_norm(const struct scope *scope, struct norm op)
{
    in_l1(scope, op.out, op.tiles);
    in_l1(scope, op.in, op.tiles);
    in_l1(scope, op.summed, op.is_by_head ? MAX(op.tiles, op.summed_tiles) : op.summed_tiles);
    in_weights(scope, op.gamma, gamma_tiles(&op), TILE_ROW_BYTES);
}

static void follow_matmul(const struct scope *scope, enum descriptor_op kind, struct matmul op)
{
    uint64_t experts = kind == DO_TO_EXPERTS || kind == DO_FROM_EXPERTS ? op.experts : 1;
    in_l1(scope, op.out, (uint64_t)op.out_tiles * (kind == DO_TO_EXPERTS ? op.most_calls : 1));
    in_l1(scope, op.in, (uint64_t)op.in_tiles * (kind == DO_FROM_EXPERTS ? op.most_calls : 1));
    if (op.ending == ENDING_ADD)
        in_l1(scope, op.addend, op.out_tiles);
    for (uint32_t i = 0; i < matrix_count(&op); i++)
        in_weights(scope, op.matrices[i].stripes, experts * op.out_tiles,
                   (uint64_t)op.in_tiles * weight_tile_bytes(op.format));
}

static void follow_elementwise(const struct scope *scope, struct elementwise op)
{
    in_l1(scope, op.out, op.tiles);
    in_l1(scope, op.a, op.tiles);
    if (op.formula == FORMULA_BIAS)
        in_weights(scope, op.row, op.tiles, TILE_ROW_BYTES);
    else if (op.formula != FORMULA_COPY)
        in_l1(scope, op.b, op.formula == FORMULA_GATE_BY_ONE ? 1 : op.tiles);
}

static void follow_rotation(const struct scope *scope, struct rotation op)
{
    in_l1(scope, op.out, ROUND_UP((uint64_t)op.tiles, op.head_tiles));
    in_l1(scope, op.in, ROUND_UP((uint64_t)op.tiles, op.head_tiles));
    in_l1(scope, op.angles, op.turned_tiles);
}

static void follow_attention(const struct scope *scope, enum descriptor_op kind, struct attention op)
{
    uint64_t tiles = ((uint64_t)op.kv_head + 1) * op.group * op.cache.head_tiles;
    follow_cache(scope, op.cache);
    in_l1(scope, kind == DO_ATTEND ? op.queries : op.out, tiles);
    if (is_wide(scope->crew))
        in_l1(scope, op.out, tiles);
    else
        expect_dealt(scope->mode->values, op.partials.address, 0, 1, 1, op.partials.bytes);
}

static void follow_convolution(const struct scope *scope, struct convolution op)
{
    in_l1(scope, op.out, op.tiles);
    in_l1(scope, op.in, op.tiles);
    in_weights(scope, op.weights, op.tiles, (uint64_t)op.taps * TILE_ROW_BYTES);
    in_caches(scope, op.states.address, (uint64_t)op.states.slots * op.tiles, (op.taps - 1ULL) * TILE_ROW_BYTES);
}

static void follow_delta_rule(const struct scope *scope, struct delta_step op)
{
    uint64_t tiles = (uint64_t)op.value_heads * op.value_tiles, head_tiles = DIV_UP(op.value_heads, TILE_SIDE);
    in_l1(scope, op.out, tiles);
    in_l1(scope, op.in, tiles + 2ULL * op.key_heads * op.key_tiles);
    in_l1(scope, op.times, head_tiles);
    in_l1(scope, op.strengths, head_tiles);
    in_weights(scope, op.rates, head_tiles, TILE_ROW_BYTES);
    in_caches(scope, op.states.address, op.states.slots * tiles, (uint64_t)op.key_tiles * TILE_BYTES);
}

static void follow(const struct scope *scope, enum mode mode, const struct descriptor *descriptor)
{
    switch ((enum descriptor_op)descriptor->op) {
    case DO_NOTHING:
        break;
    case DO_EMBED:
        follow_embed(scope, embed_decode(descriptor));
        break;
    case DO_PICK:
        in_l1(scope, pick_decode(descriptor).out, pick_decode(descriptor).tiles);
        in_l1(&(struct scope){scope->core, scope->mode, &scope->core->crews[mode]}, pick_decode(descriptor).in,
              pick_decode(descriptor).tiles);
        break;
    case DO_SQUARES:
        in_l1(scope, squares_decode(descriptor).out, 1);
        in_l1(scope, squares_decode(descriptor).in, squares_decode(descriptor).tiles);
        break;
    case DO_NORM:
        follow_norm(scope, norm_decode(descriptor));
        break;
    case DO_MATMUL:
    case DO_BLOCKED_MATMUL:
    case DO_EXPAND:
    case DO_TO_EXPERTS:
    case DO_FROM_EXPERTS:
        follow_matmul(scope, descriptor->op, matmul_decode(descriptor));
        break;
    case DO_ELEMENTWISE:
        follow_elementwise(scope, elementwise_decode(descriptor));
        break;
    case DO_ROPE:
        follow_rotation(scope, rotation_decode(descriptor));
        break;
    case DO_APPEND: {
        struct append op = append_decode(descriptor);
        follow_cache(scope, op.cache);
        in_l1(scope, op.in, (uint64_t)op.cache.kv_heads * op.cache.head_tiles);
        break;
    }
    case DO_ATTEND:
    case DO_MERGE:
        follow_attention(scope, descriptor->op, attention_decode(descriptor));
        break;
    case DO_CONVOLVE:
        follow_convolution(scope, convolution_decode(descriptor));
        break;
    case DO_DELTA_RULE:
        follow_delta_rule(scope, delta_step_decode(descriptor));
        break;
    case DO_ROUTE:
        in_l1(scope, route_decode(descriptor).logits, DIV_UP((uint64_t)route_decode(descriptor).experts, TILE_SIDE));
        break;
    case DO_EMIT:
        in_l1(scope, emit_decode(descriptor).in, DIV_UP((uint64_t)emit_decode(descriptor).width, TILE_SIDE));
        break;
    default:
        EXPECT(!"an unknown op is refused");
    }
}

static void follow_record(const struct core_layout *layout, struct span bytes)
{
    const struct step_record *record = (const struct step_record *)bytes.bytes;
    if (step_record_check(layout, record, (uint32_t)bytes.length) != ACCEPTED)
        return;
    uint64_t words = (bytes.length - sizeof *record) / sizeof record->words[0];
    for (uint32_t row = 0; row < record->n_rows; row++) {
        const struct run *run = run_of_row(record, row);
        uint64_t position = (uint64_t)run->position + row - run->first_row;
        EXPECT(run < record->runs + record->n_runs && row < words);
        EXPECT(run->table + position / CACHE_BLOCK_POSITIONS < words);
    }
}

bool fuzz(struct span input)
{
    if (n_samples == 0)
        collect_samples();
    const struct sample *sample = &samples[(byte_at(input, 0) | byte_at(input, 1) << 8) % n_samples];
    struct descriptor descriptor = sample->descriptor;
    for (size_t i = 0; i < sizeof descriptor; i++)
        ((uint8_t *)&descriptor)[i] ^= byte_at(input, 2 + i);
    follow_record(&sample->layout, exact_copy(span_from(input, MIN(input.length, 2 + sizeof descriptor))));

    struct scope scope = scope_of(&sample->layout, sample->mode, &descriptor);
    if (descriptor_check(&scope, sample->mode, &descriptor) != ACCEPTED)
        return false;
    follow(&scope, sample->mode, &descriptor);
    return true;
}
