/* A step, as the host sees it. It is cut into pieces that the card can take, and for each the host writes the record,
 * rings the doorbell, waits, and picks up the results. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "tensix/device.h"
#include "tensix/protocol/emit.h"

static bool keeps_state(const struct tensix *tensix, const struct row *row)
{
    return tensix->has_state && row->end_slot != NO_SLOT;
}

/* Rows from `first` that one wide piece could take: those of one sequence, as far as the record has room. */
static uint32_t wide_rows(const struct tensix *tensix, const struct step *step, uint32_t first)
{
    const struct core_layout *layout = tensix_layout(tensix);
    uint32_t most = layout->modes[WIDE].n_phases > 0 ? MIN(step->n_rows - first, most_rows(&layout->crews[WIDE])) : 0;
    const struct row *rows = step->rows + first;
    uint32_t count = 0;
    for (uint32_t picked = 0, stops = 1; count < most && rows[count].blocks == rows[0].blocks; count++)
        if ((picked += rows[count].wants_logits) > MAX_PICKED ||
            (stops += keeps_state(tensix, &rows[count])) > MAX_STOPS)
            break;
    return count > TILE_SIDE ? count : 0;
}

/* Takes the next piece off the front of `rest`. A run of up to 32 rows is always narrow, whatever shares its step. */
static struct step take_piece(const struct tensix *tensix, struct step *rest)
{
    struct step piece = *rest;
    piece.n_rows = wide_rows(tensix, rest, 0);
    if (piece.n_rows == 0)
        do
            piece.n_rows++;
        while (piece.n_rows < MIN(rest->n_rows, TILE_SIDE) && wide_rows(tensix, rest, piece.n_rows) == 0);
    size_t picked = 0;
    for (uint32_t i = 0; i < piece.n_rows; i++)
        picked += piece.rows[i].wants_logits;
    rest->rows += piece.n_rows;
    rest->n_rows -= piece.n_rows;
    if (rest->top_k)
        rest->top += picked * rest->top_k;
    else if (picked)
        rest->logits += picked * plan_logits_width(tensix->plan);
    return piece;
}

/* The one that the last piece did not end in. */
static uint32_t spare_slot(const struct tensix *tensix)
{
    return tensix->first_spare_slot + (tensix->last_slot == tensix->first_spare_slot);
}

_Static_assert(ZERO_STATE == NO_SLOT, "a row's slot goes into the record as it is");

uint32_t tensix_write_record(struct tensix *tensix, const struct step *piece)
{
    struct step_record *record = tensix_record(tensix);
    enum mode mode = piece->n_rows > TILE_SIDE ? WIDE : NARROW;
    *record = (struct step_record){mode, !tensix->fetches_ahead || mode != tensix->mode, piece->n_rows,
                                   .top_k = piece->top_k};
    uint32_t words = piece->n_rows;
    for (uint32_t i = 0, first = 0; i < piece->n_rows; i++) {
        const struct row *row = &piece->rows[i];
        record->words[i] = row->token;
        if (row->wants_logits)
            record->picked[record->n_picked++] = (uint16_t)i;
        if (keeps_state(tensix, row) || (tensix->has_state && i + 1 == piece->n_rows))
            record->stops[record->n_stops++] =
                (struct stop){i, keeps_state(tensix, row) ? row->end_slot : spare_slot(tensix)};
        if (i + 1 < piece->n_rows && row[1].blocks == row->blocks)
            continue;
        uint32_t blocks = row->position / BLOCK_POSITIONS + 1;
        uint32_t slot = first == 0 && tensix->cut_a_run ? tensix->last_slot : piece->rows[first].start_slot;
        record->runs[record->n_runs++] = (struct run){first, i + 1 - first, piece->rows[first].position, words, slot};
        memcpy(record->words + words, row->blocks, blocks * sizeof *row->blocks);
        words += blocks;
        first = i + 1;
    }
    return (uint32_t)(sizeof *record + words * sizeof record->words[0]);
}

/* Joins the lists of the cores that hold logits. */
static void collect_top(const struct tensix *tensix, const struct candidate *lists, uint32_t top_k,
                        struct top_logit *top)
{
    const struct schedule *schedule = &tensix->placement.schedules[tensix->mode];
    const struct variable *logits = schedule->tasks[schedule->n_tasks - 1].in[0];
    uint32_t members = tensix_layout(tensix)->crews[NARROW].members;
    struct candidate heap[MAX_TOP_K] = {0};
    for (uint32_t tile = 0; tile < MIN(logits->tiles, members); tile++) {
        const struct candidate *list = lists + (size_t)(logits->value.first_member + tile) % members * MAX_TOP_K;
        for (uint32_t i = 0; i < top_k; i++)
            if (is_less_likely(heap[0], list[i]))
                replace_least(heap, top_k, list[i]);
    }
    for (uint32_t i = 0; i < top_k; i++)
        top[i] =
            (struct top_logit){heap[i].token, heap[i].rank ? float_of_bits(logit_of_rank(heap[i].rank)) : -INFINITY};
}

static void collect_results(const struct tensix *tensix, const struct step *piece)
{
    const struct core_layout *layout = tensix_layout(tensix);
    uint32_t width = plan_logits_width(tensix->plan);
    const uint8_t *results = tensix->host.memory + layout->results.address;
    for (size_t row = 0; row < tensix_record(tensix)->n_picked; row++) {
        if (piece->top_k)
            collect_top(tensix, (const struct candidate *)results, piece->top_k, piece->top + row * piece->top_k);
        else
            memcpy(piece->logits + row * width, results, width * sizeof *piece->logits);
        results += result_row_bytes(width, layout->crews[NARROW].members, piece->top_k);
    }
}

ingot_status tensix_run_piece(struct tensix *tensix, struct step *rest, ingot_error *err)
{
    if (tensix->hung)
        return FAIL(err, INGOT_DEVICE, "the device hung in an earlier step");
    struct step piece = take_piece(tensix, rest);
    uint32_t record_bytes = tensix_write_record(tensix, &piece);
    tensix->cut_a_run = false;
    TRY(tensix_run_record(tensix, record_bytes, err));
    const struct step_record *record = tensix_record(tensix);
    tensix->cut_a_run = tensix->has_state && rest->n_rows > 0 && rest->rows[0].blocks == rest->rows[-1].blocks;
    if (tensix->cut_a_run)
        tensix->last_slot = record->stops[record->n_stops - 1].slot;
    collect_results(tensix, &piece);
    return INGOT_OK;
}

ingot_status tensix_step(struct device *device, const struct step *step, ingot_error *err)
{
    for (struct step rest = *step; rest.n_rows > 0;)
        TRY(tensix_run_piece((struct tensix *)device, &rest, err));
    return INGOT_OK;
}
