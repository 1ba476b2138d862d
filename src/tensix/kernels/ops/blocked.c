/* The matmul of a wide step: see protocol/matmul.h. Where L1 has room for two passes' weights, a core expands the next
 * pass before it multiplies this one, and then need not wait for the others. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/items.h"
#include "tensix/kernels/ops/ops.h"

struct work {
    struct matmul op;
    struct share share;
    uint32_t passes, items; /* items: in a stripe */
    uint32_t buffers, buffer_bytes;
};

static struct work work_of(const struct descriptor *descriptor)
{
    struct work work = {.op = matmul_decode(descriptor)};
    work.share = own_share(here.crew, work.op.out, work.op.out_tiles);
    work.passes = DIV_UP(work.share.count * matrix_count(&work.op), PASS_STRIPES);
    work.items = items_in_stripe(work.op.in_tiles);
    work.buffer_bytes = expanded_bytes(work.op.in_tiles, here.crew->teams);
    work.buffers = MIN(here.mode->expanded.bytes / work.buffer_bytes, 2);
    return work;
}

/* Its items are counted across its stripes first, and dealt round the teams from where the last pass left off. */
struct pass {
    uint32_t first_tile, tiles; /* among the core's own */
    uint32_t stripes;           /* for each tile, one of each matrix */
    uint32_t first_team;
    uint32_t buffer;
};

static struct pass pass_of(const struct work *work, uint32_t index)
{
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): index < passes
    uint32_t first = index * work->share.count / work->passes;
    uint32_t tiles = (index + 1) * work->share.count / work->passes - first;
    uint32_t matrices = matrix_count(&work->op);
    return (struct pass){first, tiles, tiles * matrices, first * matrices * work->items % here.crew->teams,
                         here.mode->expanded.address + index % work->buffers * work->buffer_bytes};
}

static uint32_t tile_of(const struct work *work, uint32_t own_index)
{
    return work->share.first + own_index * here.crew->members;
}

#define FOR_EACH_OWN_ITEM(number, work, pass)                                                       \
    for (uint32_t number = share_of((pass).first_team, 0, here.crew->team, here.crew->teams).first; \
         (number) < (pass).stripes * (work)->items; (number) += here.crew->teams)

/* Each team starts at another depth, so that they do not all gather from the same cores at once. */
#define FOR_EACH_BLOCK(first, depth, work)                                                       \
    for (uint32_t blocks_ = DIV_UP((work)->op.in_tiles, BLOCK_DEPTH), left_ = blocks_,           \
                  (first) = here.crew->team * blocks_ / here.crew->teams * BLOCK_DEPTH, (depth); \
         (depth) = MIN((work)->op.in_tiles - (first), BLOCK_DEPTH), left_-- > 0;                 \
         (first) = (first) + BLOCK_DEPTH < (work)->op.in_tiles ? (first) + BLOCK_DEPTH : 0)

/* Whether every team's word of progress has reached a count of passes. */
static bool all_have(const volatile uint32_t *first_word, uint32_t passes)
{
    bool all = true;
    for (uint32_t team = 0; team < MAX_TEAMS; team++)
        all &= has_reached(first_word[team * (sizeof(struct pass_counts) / sizeof(uint32_t))], passes);
    return all;
}

void blocked_fetch(const struct descriptor *descriptor)
{
    struct work work = work_of(descriptor);
    uint32_t matrices = matrix_count(&work.op);
    for (uint32_t index = 0; index < work.passes; index++) {
        struct pass pass = pass_of(&work, index);
        FOR_EACH_OWN_ITEM (number, &work, pass) {
            uint32_t stripe = number % pass.stripes;
            fetch_item(RING_WEIGHTS, &work.op, stripe % matrices, tile_of(&work, pass.first_tile + stripe / matrices),
                       number / pass.stripes);
        }
    }
}

/* ---- Mover ---- */

static struct remote in_mate(uint32_t team, uint32_t address)
{
    const struct crew *crew = &core->crews[WIDE];
    return (struct remote){crew->routes[team * crew->members + crew->member], address};
}

static void announce(uint32_t expanded, uint32_t gathered)
{
    uint32_t own_team = core->crews[WIDE].team;
    volatile struct pass_counts *own = &mailbox->progress[own_team];
    FEED_UNTIL(noc_writes_landed());
    own->expanded = expanded;
    own->gathered = gathered;
    settle(&own->gathered);
    for (uint32_t team = 0; team < MAX_TEAMS; team++)
        if (team != own_team)
            noc_write((uintptr_t)own, in_mate(team, (uintptr_t)own), sizeof *own);
}

void blocked_abandon(void)
{
    uint32_t far_ahead = mailbox->expansions + INT32_MAX / 2;
    announce(far_ahead, far_ahead);
}

static void gather_pass(const struct work *work, const struct pass *pass)
{
    uint32_t teams = here.crew->teams;
    FOR_EACH_BLOCK (first, depth, work) {
        uint32_t to = feed_open(RING_BULK, blocked_block_bytes(pass->stripes, depth, job.strips));
        for (uint32_t stripe = 0; stripe < pass->stripes; stripe++, to += depth * EXPANDED_TILE_BYTES) {
            uint32_t number = first / ITEM_TILES * pass->stripes + stripe;
            uint32_t from =
                pass->buffer + number / teams * EXPANDED_ITEM_BYTES + first % ITEM_TILES * EXPANDED_TILE_BYTES;
            feed_read(in_mate((pass->first_team + number) % teams, from), to, depth * EXPANDED_TILE_BYTES);
        }
        struct tile_walk inputs = tile_walk_from(work->op.in, first);
        feed_tiles(&inputs, depth, to, bytes_in_form(FORM_ROUNDED, job_bytes()));
        feed_close(RING_BULK);
    }
}

void blocked_move(const struct descriptor *descriptor)
{
    struct work work = work_of(descriptor);
    volatile struct pass_counts *own = &mailbox->progress[here.crew->team];
    await_turn();
    for (uint32_t index = 0, count = own->gathered + 1; index < work.passes; index++, count++) {
        struct pass pass = pass_of(&work, index);
        for (uint32_t i = 0; work.op.ending == ENDING_ADD && i < pass.tiles; i++)
            feed_tile(work.op.addend, tile_of(&work, pass.first_tile + i));
        if (!has_reached(own->expanded, count)) {
            FEED_UNTIL(has_reached(mailbox->expansions, count));
            announce(count, count - 1);
        }
        FEED_UNTIL(all_have(&mailbox->progress[0].expanded, count));
        gather_pass(&work, &pass);
        FEED_UNTIL(feed_is_idle());
        announce(mailbox->expansions, count);
    }
}

/* ---- Compute: expanding ---- */

/* V4 and V5 become the scales of a half's even and odd columns, and V6 and V7 their offsets. */
ALWAYS_INLINE void load_scales(uint32_t format, uint32_t factor, uint32_t half)
{
    v_set_bits(V0, factor);
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        uint32_t at = i * ODD_COLUMNS;
        if (format == WEIGHTS_INT4_NESTED) {
            v_load_bf16(V4 + i, SCALES + at);
            v_load_bf16(V6 + i, MINIMUMS + at);
        } else if (is_quantised(format)) {
            v_load_fp16(V4 + i, SCALES + at);
        }
    }
    if (format != WEIGHTS_INT4_NESTED) {
        UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
            if (is_quantised(format))
                v_multiply(V4 + i, V4 + i, V0);
            else
                v_copy(V4 + i, V0);
            v_copy(V6 + i, V_ZERO);
        }
        return;
    }
    /* The factor expects a shrunk code, in the integers' unit. */
    dst_origin(half * DST_HALF);
    v_set_bits(V1, factor + bits_of_power_of_two(INT4_UNIT_LOG2 + SHRINK_LOG2) - bits_of_power_of_two(0));
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_load_fp16(V2, SCALE_FACTORS + i * ODD_COLUMNS);
        v_load_fp16(V3, MINIMUM_FACTORS + i * ODD_COLUMNS);
        v_multiply(V4 + i, V4 + i, V2);
        v_multiply(V6 + i, V6 + i, V3);
        v_set(V2, 8);
        v_multiply_add_mode(V6 + i, V4 + i, V2, V6 + i, SFPMAD_NEGATE_ADDEND);
        v_multiply(V4 + i, V4 + i, V0);
        v_multiply(V6 + i, V6 + i, V1);
    }
}

/* The two faces of a tile in Dst that hold one half of its outputs. */
ALWAYS_INLINE void scale_faces(uint32_t first_face)
{
    dst_origin(first_face);
    UNROLLED_FOR (uint32_t quad = 0; quad < 2 * FACE_SIDE / QUAD_ROWS; quad++) {
        uint32_t at = quad / 4 * 2 * FACE_SIDE + quad % 4 * QUAD_ROWS;
        v_load(V0, at);
        v_load(V1, at + ODD_COLUMNS);
        v_multiply_add(V0, V0, V4, V6);
        v_multiply_add(V1, V1, V5, V7);
        v_store(at, V0);
        v_store(at + ODD_COLUMNS, V1);
    }
}

/* The packer takes one tile while the next is made. */
ALWAYS_INLINE void expand_item(uint32_t format, bool is_whole, uint32_t tiles, uint32_t factor, uint32_t to)
{
    static uint32_t turn;
    tiles = is_whole ? ITEM_TILES : tiles;
    uint32_t item = take_block(RING_WEIGHTS, item_bytes(format, tiles));
    UNROLLED_FOR (uint32_t first = 0; first < ITEM_TILES; first += HALF_ITEM) {
        pass_scales(format, tiles, item, first);
        pass_minimums(format, item, first);
    }
    unpack_inputs_at((uintptr_t)constants->identity, FP32_TO(FORMAT_TF32));
    unpack_input_rows(0, FACE_SIDE + STRIP_ROWS);
    unpack_weights_at(item);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        uint32_t dst = turn++ % TURNS * DST_TILE;
        unpack_weight_tile(tile);
        turn_begin();
        if (ON_MATH) {
            dst_origin(dst);
            matrix_copy_tile(has_narrow_weights(format));
            dst_switch_units();
            for (uint32_t half = 0; half < 2; half++) {
                dst_origin(tile * DST_STRIP + half * DST_HALF);
                load_scales(format, factor, half);
                scale_faces(dst + half * FACE_SIDE);
            }
            dst_origin(0);
            dst_switch_units();
        }
        pack_in_turn(to + tile * EXPANDED_TILE_BYTES, dst, TILE_STRIPS);
        turn_end();
    }
    matrix_release_inputs();
    give_back(1 << RING_WEIGHTS);
}

static void expand_pass(const struct work *work, uint32_t index, uint32_t passes_before)
{
    struct pass pass = pass_of(work, index);
    pack_claim(FORMAT_BF16);
    matrix_claim(PATTERN_COPY);
    unpack_weights_as(conversion_of(work->op.format));
    if (ON_PACK)
        WAIT_UNTIL(
            all_have(&mailbox->progress[0].gathered, passes_before + MAX(index + 1, work->buffers) - work->buffers));
    uint32_t to = pass.buffer;
    FOR_EACH_OWN_ITEM (number, work, pass) {
        uint32_t matrix = number % matrix_count(&work->op);
        uint32_t tiles = tiles_in_item(work->op.in_tiles, number / pass.stripes);
        SPECIALISED(expand_item, work->op.format, tiles == ITEM_TILES, tiles, work->op.matrices[matrix].factor, to);
        to += EXPANDED_ITEM_BYTES;
    }
    dst_claim(UNIT_PACKER);
    if (ON_PACK) {
        drain();
        mailbox->expansions++;
    }
}

/* ---- Compute: multiplying ---- */

static void multiply_block(uint32_t block, uint32_t stripes, uint32_t depth)
{
    uint32_t strips = job.strips;
    unpack_inputs_at(block + stripes * depth * EXPANDED_TILE_BYTES, AS_STORED(FORMAT_BF16));
    for (uint32_t half = 0; half < 2 * depth; half++) {
        unpack_input_rows(half * strips * STRIP_ROWS, strips * STRIP_ROWS);
        if (half == 0)
            unpack_weights_at(block);
        for (uint32_t stripe = 0; stripe < stripes; stripe += 2) {
            uint32_t row = stripe * depth * TILE_ROWS + half * (TILE_ROWS / 2);
            if (stripe + 1 < stripes)
                unpack_weight_planes(row, row + depth * TILE_ROWS, TILE_ROWS / 2);
            else
                unpack_weight_rows(row, TILE_ROWS / 2, UNPACR_HAND_OVER);
            matrix_multiply_block(strips, stripe + 1 < stripes, stripe + 2 >= stripes);
        }
    }
}

/* For the unpack processor to give a block back, it would have to wait for its unpackers, and they would then fall
 * behind. So the pack processor does that, when math says that it has used the block. */
static void pass_block_back(void)
{
    turn_begin();
    if (ON_PACK) {
        drain();
        ring_pop(RING_BULK);
    }
    turn_end();
}

static void multiply_pass(const struct work *work, uint32_t index)
{
    struct pass pass = pass_of(work, index);
    for (uint32_t stripe = 0; stripe < pass.stripes; stripe++) {
        if (work->op.ending == ENDING_ADD)
            take_fed_tile(stripe * DST_WIDE_TILE);
        else
            dst_clear(stripe * DST_WIDE_TILE, job.strips);
    }
    matrix_claim(PATTERN_BLOCKS);
    unpack_weights_as(AS_STORED(FORMAT_BF16));
    FOR_EACH_BLOCK (first, depth, work) {
        uint32_t bytes = blocked_block_bytes(pass.stripes, depth, job.strips);
        multiply_block(take_block(RING_BULK, bytes), pass.stripes, depth);
        pass_block_back();
    }
    for (uint32_t i = 0; i < pass.tiles; i++) {
        uint32_t dst = i * matrix_count(&work->op) * DST_WIDE_TILE;
        if (work->op.ending == ENDING_SWIGLU)
            dst_swiglu(dst, dst + DST_WIDE_TILE, job.quads);
        put_tile(work->op.out, pass.first_tile + i, dst);
    }
}

void blocked_compute(const struct descriptor *descriptor)
{
    struct work work = work_of(descriptor);
    uint32_t passes_before = mailbox->expansions;
    matrix_record_block(job.strips);
    for (uint32_t index = 0; index < work.passes + work.buffers - 1; index++) {
        if (index < work.passes)
            expand_pass(&work, index, passes_before);
        if (index + 1 >= work.buffers)
            multiply_pass(&work, index + 1 - work.buffers);
    }
}
