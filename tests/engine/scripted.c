#include "testing.h"

#include "base/error.h"
#include "base/random.h"
#include "scripted.h"

enum { BLOCKS = SCRIPT_SEQUENCES * DIV_UP(SCRIPT_CONTEXT, BLOCK_POSITIONS) };

struct scripted scripted;
static uint32_t cache[BLOCKS][BLOCK_POSITIONS];

static uint64_t states[SCRIPT_SLOTS];
static uint32_t n_slots;

static uint32_t *cached(const struct row *row, uint32_t position)
{
    return &cache[row->blocks[position / BLOCK_POSITIONS]][position % BLOCK_POSITIONS];
}

/* Scatters the greatest over `top`, since backend.h promises no order. */
static void shortlist(float *logits, struct top_logit *top, uint32_t top_k)
{
    uint64_t random = scripted.steps;
    for (uint32_t i = 0; i < top_k; i++) {
        struct top_logit best = {UINT32_MAX, -INFINITY};
        for (uint32_t token = 0; token < SCRIPT_VOCABULARY; token++)
            if (logits[token] > best.logit)
                best = (struct top_logit){token, logits[token]};
        if (best.token != UINT32_MAX)
            logits[best.token] = NAN;
        size_t place = random_bits(&random) % (i + 1);
        top[i] = top[place];
        top[place] = best;
    }
}

static void answer_row(const struct step *step, const struct row *row, size_t result)
{
    uint32_t tokens[SCRIPT_CONTEXT];
    float logits[SCRIPT_VOCABULARY];
    for (uint32_t position = 0; position <= row->position; position++)
        tokens[position] = *cached(row, position);
    scripted.script(tokens, row->position + 1, logits);
    if (step->top_k)
        shortlist(logits, step->top + result * step->top_k, step->top_k);
    else
        memcpy(step->logits + result * SCRIPT_VOCABULARY, logits, sizeof logits);
}

static uint64_t state_after(const struct row *row, uint32_t length)
{
    uint64_t hash = 0;
    for (uint32_t position = 0; position < length; position++)
        hash = random_bits(&hash) + *cached(row, position);
    return hash;
}

/* Holds the engine to all that backend.h says of slots. */
static void carry_states(const struct step *step)
{
    bool is_used[SCRIPT_SLOTS] = {0}, is_written[SCRIPT_SLOTS] = {0};
    for (const struct row *row = step->rows, *end = row + step->n_rows; row < end; row++) {
        if (row == step->rows || row[-1].blocks != row->blocks) {
            assert_true(row->start_slot == NO_SLOT || (row->start_slot < n_slots && !is_written[row->start_slot]));
            assert_int_equal(row->start_slot == NO_SLOT ? 0 : states[row->start_slot], state_after(row, row->position));
            if (row->start_slot != NO_SLOT)
                is_used[row->start_slot] = true;
        }
        if (row->end_slot != NO_SLOT || row + 1 == end || row[1].blocks != row->blocks) {
            assert_true(row->end_slot < n_slots && !is_used[row->end_slot]);
            is_used[row->end_slot] = is_written[row->end_slot] = true;
            states[row->end_slot] = state_after(row, row->position + 1);
        }
    }
}

double scripted_step_seconds(uint32_t rows)
{
    uint32_t further_strips = (rows - 1) / scripted.info.free_rows;
    return 1 + scripted.row_seconds * (rows - 1) + scripted.strip_seconds * further_strips;
}

static ingot_status run_step(struct device *device, const struct step *step, ingot_error *err)
{
    assert_in_range(step->n_rows, 1, device->info.max_rows);
    assert_true(step->top_k <= device->info.max_top_k);
    uint32_t results = 0, run = 0;
    for (const struct row *row = step->rows; row < step->rows + step->n_rows; row++) {
        run = row > step->rows && row->blocks == row[-1].blocks ? run + 1 : 1;
        if (run > 1 && row[-1].wants_logits)
            scripted.longest_draft = MAX(scripted.longest_draft, run);
        *cached(row, row->position) = row->token;
        if (row->wants_logits)
            answer_row(step, row, results++);
    }
    if (scripted.state_bytes)
        carry_states(step);
    scripted.steps++;
    scripted.last_top_k = step->top_k;
    scripted.seconds += scripted_step_seconds(step->n_rows);
    return scripted.steps == scripted.failing_step ? FAIL(err, INGOT_DEVICE, "the script says so") : INGOT_OK;
}

static ingot_status load(struct device *device, const struct plan *plan, const struct capacity *capacity,
                         ingot_error *err)
{
    (void)device, (void)plan, (void)err;
    assert_true(capacity->blocks <= BLOCKS && capacity->slots <= SCRIPT_SLOTS);
    n_slots = capacity->slots;
    return INGOT_OK;
}

static void close_device(struct device *device)
{
    (void)device;
}

static struct modelled_time read_clock(struct device *device)
{
    (void)device;
    return (struct modelled_time){.seconds = scripted.seconds};
}

ingot_status open_scripted(const ingot_device_options *options, struct device **device,
                           ingot_error *err) __asm__("__wrap_device_open");

ingot_status open_scripted(const ingot_device_options *options, struct device **device, ingot_error *err)
{
    (void)options, (void)err;
    static const struct backend backend = {"scripted", .load = load, .step = run_step, .close = close_device,
                                           .modelled_time = read_clock};
    static struct device opened;
    opened = (struct device){&backend, scripted.info};
    *device = &opened;
    return INGOT_OK;
}

bool is_script_end(const ingot_tokenizer *tokenizer, uint32_t token) __asm__("__wrap_ingot_token_is_end");

bool is_script_end(const ingot_tokenizer *tokenizer, uint32_t token)
{
    (void)tokenizer;
    return token == SCRIPT_END;
}

void scripted_reset(script *logits_after)
{
    scripted = (struct scripted){
        .script = logits_after,
        .info = {.max_rows = 128, .exact_rows = 32, .free_rows = 8, .max_top_k = 64, .modelled = true},
        .row_seconds = 0.02,
    };
}

ingot_session *scripted_open(uint32_t context)
{
    static struct model inner;
    static ingot_model model = {.inner = &inner,
                                .tokenizer = {(struct tokenizer *)&inner /* never read */},
                                .info.vocabulary = SCRIPT_VOCABULARY};
    model.info.state_bytes = scripted.state_bytes;
    model.info.cache_bytes_per_token = scripted.pools_cache ? SCRIPT_TOKEN_BYTES : 0;
    ingot_error err;
    ingot_session *session;
    ingot_session_options options = {
        .sequences = SCRIPT_SEQUENCES, .context = context, .pools_cache = scripted.pools_cache};
    assert_ok(ingot_session_open(&model, &options, &session, &err));
    return session;
}

void script_noise(const uint32_t *tokens, size_t count, float *logits)
{
    static const float broken[] = {NAN, -INFINITY};
    uint64_t random = 0;
    for (size_t i = 0; i < count; i++)
        random = random_bits(&random) + tokens[i];
    uint64_t sound = 1 + random_bits(&random) % 16; /* sixteenths, so that some rows have fewer than top-k keeps */
    for (size_t token = 0; token < SCRIPT_VOCABULARY; token++)
        logits[token] = random_bits(&random) % 16 < sound ? (float)(random_bits(&random) % 64) / 8 : broken[token % 2];
}

ingot_sampler *scripted_sampler(ingot_sampler_options options)
{
    ingot_error err;
    ingot_sampler *sampler;
    assert_ok(ingot_sampler_open(SCRIPT_VOCABULARY, &options, &sampler, &err));
    return sampler;
}

void script_continue(ingot_sampler *sampler, uint32_t *tokens, size_t length, size_t count)
{
    float logits[SCRIPT_VOCABULARY];
    for (size_t i = length; i < length + count; i++) {
        ingot_sampler_set_text(sampler, tokens, i);
        scripted.script(tokens, i, logits);
        tokens[i] = ingot_sampler_pick(sampler, logits);
    }
}
