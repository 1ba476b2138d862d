#include "cuda/passes.h"

#include <stdlib.h>

#include "base/error.h"

/* A step on its way. */
struct run {
    const struct passes *passes;
    const struct gpu *gpu;
    struct step left; /* the rows still to run, and where their results go */

    span_handler *handle;
    void *context;
    struct stage_times *times, *sent_times; /* on the host, and on the GPU */
    uint64_t start;                         /* by the GPU's clock; 0 before the first launch */
};

static size_t words_of(size_t count, size_t size)
{
    return count * size / sizeof(uint32_t);
}

ingot_status passes_reserve(struct passes *passes, struct storage *storage, const struct program *program,
                            const struct capacity *capacity, ingot_error *err)
{
    size_t words = program->schedule.n_phases + words_of(capacity->rows, sizeof(struct pass_row)) +
                   words_of(capacity->rows, sizeof(struct pass_sequence)) +
                   (size_t)capacity->sequences * DIV_UP(capacity->context, BLOCK_POSITIONS);
    *passes = (struct passes){
        .storage = storage,
        .program = program,
        .phases = storage_take(storage, program->schedule.n_phases * sizeof(struct phase)),
        .record = arena_alloc(&storage->arena, words, sizeof(uint32_t)),
        .sent_record = storage_take(storage, words * sizeof(uint32_t)),
    };
    return passes->record ? storage_check(storage, err) : FAIL_NO_MEMORY(err);
}

static uint32_t sequence_rows(const struct row *rows, uint32_t count)
{
    uint32_t length = 1;
    while (length < count && rows[length].blocks == rows->blocks)
        length++;
    return length;
}

/* ---- One launch ---- */

static size_t times_bytes(const struct run *run, uint32_t n_phases)
{
    return (size_t)n_phases * PHASE_STAGES * gpu_describe(run->gpu)->multiprocessors * sizeof(struct stage_times);
}

static ingot_status report_times(struct run *run, struct phase_range range, ingot_error *err)
{
    const struct plan *plan = run->passes->storage->plan;
    size_t bytes = times_bytes(run, range.end - range.first), count = bytes / sizeof *run->times;
    uint32_t blocks = gpu_describe(run->gpu)->multiprocessors;
    TRY(gpu_read(run->gpu, run->times, run->sent_times, bytes, err));
    for (size_t i = 0; i < count; i++)
        if (run->times[i].end && (!run->start || run->times[i].asked < run->start))
            run->start = run->times[i].asked;
    for (size_t i = 0; i < count; i++) {
        const struct stage_times *times = &run->times[i];
        const struct phase *phase = &run->passes->program->schedule.phases[range.first + i / blocks / PHASE_STAGES];
        uint32_t op = phase->stages[i / blocks % PHASE_STAGES].op;
        struct op_span span = {op < plan->n_ops ? &plan->ops[op] : NULL, i % blocks,
                               (double)(times->asked - run->start) * 1e-9, (double)(times->end - run->start) * 1e-9,
                               .waits[WAIT_OPERANDS] = (double)(times->start - times->asked) * 1e-9};
        if (times->end)
            run->handle(run->context, &span);
    }
    return gpu_clear(run->gpu, run->sent_times, bytes, err);
}

/* Writes the record of the first `count` rows that are left, or with `sources` of those rows alone. Returns its end. */
static uint32_t *write_record(const struct run *run, const uint32_t *sources, uint32_t count, struct pass *pass)
{
    const struct row *given = run->left.rows;
    uint32_t *record = run->passes->record, *sent = run->passes->sent_record;
    struct pass_row *rows = (struct pass_row *)(record + pass->n_phases);
    struct pass_sequence *sequences = (struct pass_sequence *)(rows + count);
    uint32_t *tables = (uint32_t *)(sequences + count), *end = tables;
    memset(record, 0, pass->n_phases * sizeof *record);
    pass->counters = sent;
    pass->rows = (const struct pass_row *)(sent + pass->n_phases);
    pass->sequences = (const struct pass_sequence *)(pass->rows + count);
    pass->tables = sent + (tables - record);

    for (uint32_t i = 0; i < count; i++) {
        const struct row *row = &given[sources ? sources[i] : i];
        if (!sources && (i == 0 || row->blocks != row[-1].blocks)) {
            uint32_t n_rows = sequence_rows(row, count - i), positions = row->position + n_rows;
            sequences[pass->n_sequences++] = (struct pass_sequence){i, n_rows, end - tables, row->start_slot};
            end = mempcpy(end, row->blocks, DIV_UP(positions, BLOCK_POSITIONS) * sizeof *end);
            pass->most_rows = MAX(pass->most_rows, n_rows);
            pass->most_positions = MAX(pass->most_positions, positions);
        }
        rows[i] = (struct pass_row){row->token, row->position, pass->n_sequences - 1, row->end_slot, row - given};
    }
    return end;
}

static ingot_status launch(struct run *run, struct phase_range range, const uint32_t *sources, uint32_t count,
                           ingot_error *err)
{
    const struct passes *passes = run->passes;
    struct pass pass = {
        .phases = passes->phases + range.first,
        .times = run->sent_times,
        .n_phases = range.end - range.first,
        .n_rows = count,
        .top_k = run->left.top_k,
        .gathers = sources != NULL,
    };
    size_t words = write_record(run, sources, count, &pass) - passes->record;
    TRY(gpu_write(run->gpu, passes->sent_record, passes->record, words * sizeof(uint32_t), err));
    TRY(gpu_launch(run->gpu, &pass, err));
    TRY(gpu_wait(run->gpu, err));
    return run->handle ? report_times(run, range, err) : INGOT_OK;
}

/* ---- Results ---- */

/* The reverse of the kernel's key_of. */
static struct top_logit logit_of(uint64_t key)
{
    const uint32_t sign = 1U << 31, bits = (uint32_t)(key >> 32);
    return key ? (struct top_logit){~(uint32_t)key, float_of_bits(bits & sign ? bits ^ sign : ~bits)}
               : (struct top_logit){0, -INFINITY};
}

static ingot_status fetch_results(struct run *run, uint32_t count, ingot_error *err)
{
    const struct storage *storage = run->passes->storage;
    if (run->left.top_k == 0) {
        size_t values = (size_t)count * plan_logits_width(storage->plan);
        TRY(gpu_read(run->gpu, run->left.logits, storage->buffers[storage->plan->logits], values * sizeof(float), err));
        run->left.logits += values;
        return INGOT_OK;
    }
    uint64_t keys[NARROW_ROWS][MOST_TOP_K];
    TRY(gpu_read(run->gpu, keys, run->passes->program->top_keys, count * sizeof keys[0], err));
    for (uint32_t row = 0; row < count; row++)
        for (uint32_t i = 0; i < run->left.top_k; i++)
            *run->left.top++ = logit_of(keys[row][i]);
    return INGOT_OK;
}

/* ---- A step ---- */

/* The rows that want logits are gathered to the front of their buffers, as many at a time as a narrow pass takes. */
static ingot_status run_heads(struct run *run, uint32_t count, ingot_error *err)
{
    uint32_t sources[NARROW_ROWS], n_sources = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (run->left.rows[row].wants_logits)
            sources[n_sources++] = row;
        if (n_sources == NARROW_ROWS || (n_sources > 0 && row + 1 == count)) {
            TRY(launch(run, run->passes->program->head, sources, n_sources, err));
            TRY(fetch_results(run, n_sources, err));
            n_sources = 0;
        }
    }
    return INGOT_OK;
}

/* Prompts go apart from the other sequences, whose bits then never depend on a prompt's arrival. */
static ingot_status run_next_sequences(struct run *run, ingot_error *err)
{
    const struct program *program = run->passes->program;
    const struct row *rows = run->left.rows;
    uint32_t count = sequence_rows(rows, run->left.n_rows), wanting = 0;
    bool is_wide = count > EXACT_ROWS;
    for (uint32_t more; count < run->left.n_rows; count += more) {
        more = sequence_rows(rows + count, run->left.n_rows - count);
        if ((more > EXACT_ROWS) != is_wide || (!is_wide && count + more > NARROW_ROWS))
            break;
    }
    for (uint32_t row = 0; row < count; row++)
        wanting += rows[row].wants_logits;

    if (!is_wide && wanting == count) {
        TRY(launch(run, (struct phase_range){program->narrow_body.first, program->head.end}, NULL, count, err));
        TRY(fetch_results(run, count, err));
    } else {
        TRY(launch(run, is_wide ? program->wide_body : program->narrow_body, NULL, count, err));
        TRY(run_heads(run, count, err));
    }
    run->left.rows += count;
    run->left.n_rows -= count;
    return INGOT_OK;
}

static ingot_status reserve_times(struct run *run, ingot_error *err)
{
    size_t bytes = times_bytes(run, run->passes->program->schedule.n_phases);
    run->times = malloc(bytes);
    return run->times ? gpu_allocate(run->gpu, bytes, (void **)&run->sent_times, err) : FAIL_NO_MEMORY(err);
}

ingot_status passes_run(const struct passes *passes, const struct step *step, span_handler *handle, void *context,
                        ingot_error *err)
{
    struct run run = {passes, passes->storage->gpu, *step, handle, .context = context};
    ingot_status status = handle ? reserve_times(&run, err) : INGOT_OK;
    while (status == INGOT_OK && run.left.n_rows > 0)
        status = run_next_sequences(&run, err);
    gpu_free(run.gpu, run.sent_times);
    free(run.times);
    return status;
}
