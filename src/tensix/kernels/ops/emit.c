/* Logits go from the cores that made them straight into host memory: all of them, or each core's greatest. */
#include "tensix/protocol/emit.h"

#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"

static void send_row(const struct emit *emit, uint32_t row, uint32_t to)
{
    FOR_EACH_OWN_TILE (index, tile, emit->in, DIV_UP(emit->width, TILE_SIDE))
        for (uint32_t half = 0; half < 2; half++)
            noc_write_host(own_tile_address(emit->in, index) + half_row_offset(row, half),
                           to + tile * TILE_ROW_BYTES + half * HALF_ROW_BYTES, HALF_ROW_BYTES);
}

static struct candidate heap[MAX_TOP_K];

/* Logits from zero up sort as integers do, so once the bar is that high one comparison turns most halves away. */
static bool may_pass(const uint32_t *logits, uint32_t bar)
{
    int32_t greatest = INT32_MIN;
    UNROLLED_FOR (uint32_t i = 0; i < FACE_SIDE; i++)
        greatest = MAX(greatest, (int32_t)logits[i]);
    return bar < rank_of_logit(0) || greatest > (int32_t)logit_of_rank(bar);
}

/* Tokens come in rising order, so one that only ties is turned away. */
static void find_greatest(const struct emit *emit, uint32_t row, uint32_t count)
{
    const uint32_t least = rank_of_logit(FLOAT_SIGN | FLOAT_INFINITY), most = rank_of_logit(FLOAT_INFINITY);
    for (uint32_t i = 0; i < count; i++)
        heap[i] = (struct candidate){0};
    uint32_t bar = least;
    FOR_EACH_OWN_TILE (index, tile, emit->in, DIV_UP(emit->width, TILE_SIDE)) {
        for (uint32_t half = 0; half < 2; half++) {
            const uint32_t *logits = (const uint32_t *)(own_tile_address(emit->in, index) + half_row_offset(row, half));
            uint32_t first = tile * TILE_SIDE + half * FACE_SIDE;
            if (!may_pass(logits, bar))
                continue;
            for (uint32_t i = 0; i < FACE_SIDE; i++) {
                uint32_t rank = rank_of_logit(logits[i]);
                if (rank <= bar || rank > most || first + i >= emit->width)
                    continue;
                replace_least(heap, count, (struct candidate){rank, first + i});
                bar = MAX(heap[0].rank, least);
            }
        }
    }
}

static void send_greatest(const struct emit *emit, uint32_t row, uint32_t count, uint32_t to)
{
    find_greatest(emit, row, count);
    WAIT_UNTIL(noc_writes_landed());
    volatile struct candidate *list = (volatile struct candidate *)L1_SCRATCH;
    for (uint32_t i = 0; i < count; i++) {
        list[i].rank = heap[i].rank;
        list[i].token = heap[i].token;
    }
    settle(&list[count - 1].token);
    noc_write_host(L1_SCRATCH, to + here.crew->member * CANDIDATE_LIST_BYTES, count * sizeof *list);
}

void emit_move(const struct descriptor *descriptor)
{
    struct emit emit = emit_decode(descriptor);
    uint32_t top_k = step_record()->top_k;
    fence();
    for (uint32_t row = 0; row < step_record()->n_picked; row++) {
        uint32_t to = core->results.address + row * result_row_bytes(emit.width, here.crew->members, top_k);
        if (top_k)
            send_greatest(&emit, row, top_k, to);
        else
            send_row(&emit, row, to);
    }
}
