/* Attention and cache append, over sequences whose blocks lie shuffled in the pool. */
#include "ops/cases.h"
#include "testing.h"

enum { TOKENS = 101, MOST_SEQUENCES = 3, MOST_ROWS = 70, SPARE_BLOCKS = 2 };
enum { FEW_LOGITS = 32 }; /* Tensix takes a long step whole only if no more of its rows want them */

/* Every query is noise plus a common direction, so that one key can stand out for all of them. */
struct scene {
    struct trial *trial;
    const struct op_case *c;
    uint32_t width; /* of a position's keys */
    uint32_t *tables[MOST_SEQUENCES];
    float *keys, *values; /* [BLOCK_POSITIONS][width]: the block being written */
};

static float direction(const struct scene *scene, uint32_t column)
{
    return column % scene->c->head_size % 3 ? 0.5F : -0.5F;
}

static float for_cache(const struct scene *scene, float value)
{
    return scene->c->rounding == HALF_CACHE ? value : float_of_f16(f16_of_float(value));
}

static int cache_input(struct scene *scene)
{
    float *values = random_normals(&scene->trial->sketch, TOKENS * scene->width, 1);
    for (uint32_t i = 0; i < TOKENS * scene->width; i++)
        values[i] = for_cache(scene, values[i]);
    return sketch_input(&scene->trial->sketch, TOKENS, scene->width, values);
}

static void build_plan(struct scene *scene)
{
    struct sketch *sketch = &scene->trial->sketch;
    uint32_t cache = sketch_cache(sketch, scene->c->kv_heads, scene->c->head_size);
    uint32_t width = scene->width * scene->c->group;
    float *values = random_normals(sketch, TOKENS * width, 1);
    for (uint32_t i = 0; i < TOKENS * width; i++)
        values[i] += direction(scene, i);
    int queries = sketch_input(sketch, TOKENS, width, values);
    if (scene->c->appends) {
        int keys = cache_input(scene);
        sketch_append(sketch, keys, cache_input(scene), cache);
    }
    sketch_attention(sketch, NO_BUFFER, queries, cache);
}

/* Fills a block: `live` random positions and then stale ones, with a key planted among the live ones if `score`. */
static void write_block(struct scene *scene, uint32_t block, uint32_t live, float score)
{
    struct sketch *sketch = &scene->trial->sketch;
    uint32_t planted = score ? random_below(sketch, live) : BLOCK_POSITIONS;
    float strength = score * 4 / sqrtf((float)scene->c->head_size);
    for (uint32_t i = 0; i < BLOCK_POSITIONS * scene->width; i++) {
        uint32_t position = i / scene->width;
        float key = random_normal(sketch), value = random_normal(sketch);
        if (position >= live && scene->c->stale) {
            key = copysignf(scene->c->stale, direction(scene, i));
            value = copysignf(scene->c->stale, value);
        } else if (position == planted) {
            key = strength * direction(scene, i);
        }
        scene->keys[i] = for_cache(scene, key);
        scene->values[i] = for_cache(scene, value);
    }
    trial_write_block(scene->trial, 0, block, scene->keys, scene->values);
}

/* Whether the live blocks are written afresh for each span, rather than once. */
static bool is_staged(const struct op_case *c)
{
    return c->stale || c->first_score;
}

/* Deals a shuffled pool out to the sequences. Block 0 and the spare ones belong to none, and are dead throughout. */
static void deal_blocks(struct scene *scene, uint32_t n_sequences, uint32_t table_size)
{
    struct sketch *sketch = &scene->trial->sketch;
    uint32_t n_blocks = scene->trial->capacity.blocks, dealt = 1;
    uint32_t *pool = sketch_allocate(sketch, n_blocks, sizeof *pool);
    for (uint32_t i = 1; i < n_blocks; i++) {
        uint32_t other = 1 + random_below(sketch, i);
        pool[i] = pool[other];
        pool[other] = i;
    }
    for (uint32_t s = 0; s < MOST_SEQUENCES; s++)
        scene->tables[s] = sketch_allocate(sketch, table_size, sizeof(uint32_t));
    for (uint32_t s = 0; s < n_sequences; s++) {
        for (uint32_t i = 0; i < table_size; i++) {
            scene->tables[s][i] = s > 0 && i < scene->c->shared_blocks ? scene->tables[0][i] : pool[dealt++];
            if (!is_staged(scene->c))
                write_block(scene, scene->tables[s][i], BLOCK_POSITIONS, 0);
        }
    }
    write_block(scene, 0, 0, 0);
    while (dealt < n_blocks)
        write_block(scene, pool[dealt++], 0, 0);
}

/* Sets the stage for a span's rows: stale data from where the cache's live part ends, and the planted keys. */
static void stage_span(struct scene *scene, const struct row_run *span)
{
    const struct op_case *c = scene->c;
    if (!is_staged(c))
        return;
    uint32_t end = span->start + span->count, live_end = c->appends ? span->start : end;
    for (uint32_t first = 0; first < end; first += BLOCK_POSITIONS) {
        uint32_t live = live_end > first ? MIN(live_end - first, BLOCK_POSITIONS) : 0;
        float score = first == 0 ? c->first_score : first + BLOCK_POSITIONS >= end ? c->last_score : 0;
        write_block(scene, scene->tables[span->sequence][first / BLOCK_POSITIONS], live, score);
    }
}

static void run_spans(struct scene *scene)
{
    struct row rows[MOST_ROWS];
    uint32_t n_rows = 0;
    for (const struct row_run *span = scene->c->spans; span->count; span++) {
        assert_true(n_rows + span->count <= MOST_ROWS);
        stage_span(scene, span);
        memcpy(rows + n_rows, trial_rows(scene->trial, scene->tables[span->sequence], span->start, span->count),
               span->count * sizeof *rows);
        n_rows += span->count;
        if (!span[1].same_step) {
            trial_run(scene->trial, rows, n_rows);
            if (scene->c->alone)
                assert_same_alone(scene->trial, rows, n_rows);
            if (n_rows > FEW_LOGITS)
                trial_run(scene->trial, thin_logits(scene->trial, rows, n_rows, FEW_LOGITS), n_rows);
            n_rows = 0;
        }
    }
}

void run_attention(struct trial *trial, const struct op_case *c)
{
    struct scene scene = {.trial = trial, .c = c, .width = c->kv_heads * c->head_size};
    scene.keys = sketch_allocate(&trial->sketch, BLOCK_POSITIONS * scene.width, sizeof(float));
    scene.values = sketch_allocate(&trial->sketch, BLOCK_POSITIONS * scene.width, sizeof(float));
    build_plan(&scene);

    struct capacity capacity = {.rows = MOST_ROWS};
    for (const struct row_run *span = c->spans; span->count; span++) {
        capacity.context = MAX(capacity.context, span->start + span->count);
        capacity.sequences = MAX(capacity.sequences, span->sequence + 1);
    }
    uint32_t table_size = DIV_UP(capacity.context, BLOCK_POSITIONS);
    capacity.blocks = capacity.sequences * table_size + SPARE_BLOCKS;
    trial_load(trial, capacity);
    deal_blocks(&scene, capacity.sequences, table_size);
    run_spans(&scene);
}
