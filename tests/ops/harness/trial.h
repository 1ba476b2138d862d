/* One plan, run on a back end and on the oracle side by side. Anything wrong fails the current cmocka test.
 *
 *     struct trial *trial = trial_create(&ref_backend, options, 1e-6);
 *     sketch_input(&trial->sketch, ...);
 *     trial_load(trial, capacity);
 *     trial_run(trial, trial_rows(trial, blocks, 0, 3), 3);
 *     trial_destroy(trial);        in the test's teardown, so that a failure does not leave the device open
 */
#pragma once

#include "model/backend.h"
#include "ops/harness/sketch.h"

/* As a row's end_slot: trial_run gives it one, though it is not the last of its sequence. */
#define ANY_SLOT (NO_SLOT - 1)

/* Wider tolerances, for a device that has coarser arithmetic in places. */
struct leeway {
    double prefill;   /* for matmuls of more than its exact rows of a sequence, and the state that those leave */
    double attention; /* in a plan with a cache */
};

struct trial {
    const struct backend *backend;
    struct device_options options;
    double tolerance; /* on each row's relative RMS error */
    struct leeway leeway;
    bool is_coarse; /* this step has the leeway for prefill */
    double worst;   /* the largest so far */
    struct sketch sketch;
    struct capacity capacity;
    struct device *device;
    struct oracle *oracle;
    uint32_t n_steps;
    struct slot_use {
        const uint32_t *blocks;     /* it holds that sequence's state after `length` positions */
        uint32_t length, last_step; /* the last to use it, counted from 1 */
    } * slots;
};

struct trial *trial_create(const struct backend *backend, struct device_options options, double tolerance);
void trial_destroy(struct trial *trial);

/* Opens the device and loads the sketch's plan, with no more rows than the device takes. Called again, starts afresh.
 * A plan with state gets enough slots to keep every row of a step, unless the capacity names a number. */
void trial_load(struct trial *trial, struct capacity capacity);

void trial_write_block(struct trial *trial, uint32_t cache, uint32_t block, const float *keys, const float *values);

/* `count` rows of one sequence from position `start`, all wanting logits, with random tokens that every table has. */
struct row *trial_rows(struct trial *trial, const uint32_t *blocks, uint32_t start, uint32_t count);

/* Leaves at most `most` of the rows wanting logits: the first, the last, and others spread between them. */
struct row *thin_logits(struct trial *trial, struct row *rows, uint32_t count, uint32_t most);

/* Runs the rows, as several steps if they are more than the capacity, and checks them. Returns the device's logits.
 * It hands out the slots: a sequence starts from the state that was kept at its position, or else from zeros. */
const float *trial_run(struct trial *trial, const struct row *rows, uint32_t n_rows);

/* Runs the rows together and then one at a time, which must give the same bits. They all want logits. A device with
 * leeway for prefill is given only its exact rows at a time. */
void assert_same_alone(struct trial *trial, const struct row *rows, uint32_t n_rows);
