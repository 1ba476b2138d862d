/* What a load and a step ask of the link and of the grid, and what a load turns away. */
#include "tensix/fixture.h"
#include "tensix/protocol/matmul.h"
#include "tensix/tensix.h"

static const struct link_ops *real_ops;
static uint32_t aims, reads, writes, bytes_written;

static void count_aim(struct link *link, uint32_t window, struct aim aim)
{
    aims++;
    real_ops->aim(link, window, aim);
}

static void count_read(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes)
{
    reads++;
    real_ops->read(link, window, offset, data, bytes);
}

static void count_write(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes)
{
    writes++;
    bytes_written += bytes;
    real_ops->write(link, window, offset, data, bytes);
}

static void test_a_step_is_one_doorbell(void **state)
{
    struct trial *trial = *state;
    static const uint32_t blocks[] = {0};
    sketch_small_model(&trial->sketch, 2, 64, 96);
    trial_load(trial, (struct capacity){.rows = 1, .sequences = 1, .context = 64, .blocks = 1});
    struct row *rows = trial_rows(trial, blocks, 0, 4);
    trial_run(trial, rows, 1); /* aims the doorbell's window */

    struct link *link = tensix_of(trial)->card.link;
    static struct link_ops counting;
    real_ops = link->ops;
    counting = *real_ops;
    counting.aim = count_aim;
    counting.read = count_read;
    counting.write = count_write;
    link->ops = &counting;

    trial_run(trial, rows + 1, 3);
    assert_int_equal(aims + reads, 0);
    assert_int_equal(writes, 3);
    assert_int_equal(bytes_written, 3 * sizeof(uint32_t));
    assert_in_range(tensix_write_record(tensix_of(trial), &(struct step){rows, .n_rows = 1}), 1, 4096 + sizeof blocks);
}

static double weight_bytes_of(const struct placed_core *core)
{
    double bytes = 0;
    const struct queue *queue = &core->queues[NARROW];
    for (uint32_t i = 0; i < queue->count; i++) {
        struct matmul matmul = matmul_decode(&queue->descriptors[i]);
        if (queue->descriptors[i].op == DO_MATMUL)
            bytes += (double)own_share(&core->layout.crews[NARROW], matmul.out, matmul.out_tiles).count *
                     matrix_count(&matmul) * stripe_bytes(matmul.format, matmul.in_tiles);
    }
    return bytes;
}

static void test_weights_spread_over_every_core_and_bank(void **state)
{
    struct trial *trial = *state;
    sketch_small_model(&trial->sketch, 4, 576, 1536);
    trial_load(trial, (struct capacity){.rows = 1, .sequences = 1, .context = 64, .blocks = 1});
    const struct tensix *tensix = tensix_of(trial);
    const struct grid *grid = &tensix->card.grid;
    double in_bank[MAX_BANKS] = {0};
    double total = 0;
    for (uint32_t core = 0; core < narrow_members(grid->n_cores, grid->n_banks); core++) {
        double own = weight_bytes_of(&tensix->placement.cores[core]);
        assert_true(own > 0);
        in_bank[core % grid->n_banks] += own;
        total += own;
    }
    for (uint32_t bank = 0; bank < grid->n_banks; bank++)
        assert_true(fabs(in_bank[bank] * grid->n_banks / total - 1) < 0.15);
}

static void test_no_hazard_under_twenty_seeds(void **state)
{
    struct trial *trial = *state;
    static const uint32_t blocks[] = {1, 0};
    sketch_small_model(&trial->sketch, 1, 96, 200);
    const struct row *rows = trial_rows(trial, blocks, 0, 34);
    uint32_t seeds = trial->backend == &sim_backend ? 20 : 1;
    for (trial->options.hazard_seed = 1; trial->options.hazard_seed <= seeds; trial->options.hazard_seed++) {
        trial_load(trial, (struct capacity){.rows = 81, .sequences = 1, .context = 128, .blocks = 2});
        trial_run(trial, rows, 34);
        run_wide(trial, blocks, 34, 81);
        trial_run(trial, trial_rows(trial, blocks, 115, 1), 1);
    }
}

static void assert_load_refused(struct trial *trial, struct capacity capacity, ingot_status status, const char *words)
{
    ingot_error err;
    assert_ok(plan_check(&trial->sketch.plan, &err));
    assert_ok(trial->backend->open(&trial->options, &trial->device, &err));
    assert_refused(trial->backend->load(trial->device, &trial->sketch.plan, &capacity, &err), status, words);
}

static void test_an_odd_head_size_is_refused(void **state)
{
    struct sketch *sketch = &((struct trial *)*state)->sketch;
    int queries = sketch_input(sketch, 1, 100, random_normals(sketch, 100, 1));
    sketch_attention(sketch, NO_BUFFER, queries, sketch_cache(sketch, 1, 100));
    assert_load_refused(*state, (struct capacity){1, 1, 64, .blocks = 1}, INGOT_UNSUPPORTED,
                        "head size that is a multiple of 32");
}

static void test_a_cache_past_dram_is_refused(void **state)
{
    sketch_small_model(&((struct trial *)*state)->sketch, 2, 64, 96);
    assert_load_refused(*state, (struct capacity){1, 1, 64, .blocks = UINT32_MAX}, INGOT_NO_MEMORY, "DRAM bank");
}

static void test_block_tables_past_l1_are_refused(void **state)
{
    sketch_small_model(&((struct trial *)*state)->sketch, 2, 64, 96);
    assert_load_refused(*state, (struct capacity){32, 32, 1 << 20, .blocks = 64}, INGOT_NO_MEMORY, "each core's L1");
}

static void test_a_missing_tile_is_never_touched(void **state)
{
    ingot_error err;
    struct trial *trial = *state;
    uint32_t word = 0;
    assert_ok(trial->backend->open(&trial->options, &trial->device, &err));
    assert_refused(card_write(&tensix_of(trial)->card, COORDINATE(8, 5), 0, &word, sizeof word, &err), INGOT_DEVICE,
                   "no tile at (8, 5)");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_GRID(test_a_step_is_one_doorbell),          ON_GRID(test_weights_spread_over_every_core_and_bank),
        ON_GRID(test_no_hazard_under_twenty_seeds),    ON_GRID(test_an_odd_head_size_is_refused),
        ON_GRID(test_a_cache_past_dram_is_refused),    ON_GRID(test_block_tables_past_l1_are_refused),
        ON_GRID(test_a_missing_tile_is_never_touched),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
