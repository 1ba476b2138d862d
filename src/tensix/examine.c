/* A card's examination. Each stage leans only on those before it, so the first to fail is the one to look into. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "tensix/checks.h"
#include "tensix/device.h"
#include "tensix/driver/kmd.h"
#include "tensix/driver/system.h"
#include "tensix/loader.h"
#include "tensix/tensix.h"

enum {
    SAMPLE_WORDS = 16,
    SAMPLE_BYTES = SAMPLE_WORDS * sizeof(uint32_t),
    STREAM_INPUTS = 2048,
    STREAM_TILES = 16,        /* of outputs, for each core */
    MOST_FAILURE_BYTES = 350, /* leaves room for the advice */
};

#define LEAST_BANDWIDTH_SHARE 0.25

struct examination {
    const struct backend *backend;
    struct device_options options;
    finding_handler *handle;
    void *context;
    const char *stage;
    struct check check;

    /* Each of these takes over the one before. */
    struct kmd kmd;
    struct link *link;
    struct tensix *tensix;
};

__attribute__((format(printf, 2, 3))) static ingot_status found(struct examination *exam, const char *format, ...)
{
    char finding[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(finding, sizeof finding, format, arguments);
    va_end(arguments);
    exam->handle(exam->context, exam->stage, finding);
    return INGOT_OK;
}

/* ---- Reaching the card ---- */

static ingot_status reach_card(struct examination *exam, ingot_error *err)
{
    TRY(kmd_find(exam->options.variant, &exam->kmd, err));
    found(exam, "tt-kmd has %s", exam->kmd.path);
    exam->stage = "permissions";
    TRY(kmd_open(&exam->kmd, err));
    found(exam, "open for reading and writing");
    exam->stage = "card";
    TRY(kmd_identify(&exam->kmd, err));
    found(exam, "%s", exam->kmd.identity);
    exam->stage = "power";
    TRY(link_on_kmd(&exam->kmd, &exam->link, err));
    return found(exam, "cores and DRAM on, full clock asked for");
}

static ingot_status reach(struct examination *exam, ingot_error *err)
{
    if (exam->backend == &tt_backend)
        return reach_card(exam, err);
    TRY((exam->backend == &sim_backend ? link_open_sim : link_open_ttsim)(&exam->options, &exam->link, err));
    return found(exam, "none is needed for %s", exam->link->name);
}

static ingot_status examine_firmware(struct examination *exam, ingot_error *err)
{
    struct card card = {.link = exam->link};
    TRY(card_read_telemetry(&card, err));
    uint32_t version = card.telemetry.firmware;
    if (!version)
        return found(exam, "no version given, clock %.0f MHz", card.clock_hz / 1e6);
    return found(exam, "%u.%u.%u, clock %.0f MHz", version >> 24, version >> 16 & 0xFF, version >> 8 & 0xFF,
                 card.clock_hz / 1e6);
}

static ingot_status examine_harvesting(struct examination *exam, ingot_error *err)
{
    struct link *link = exam->link;
    exam->link = NULL;
    TRY(tensix_open(exam->backend, link, &exam->tensix, err));
    const struct card *card = &exam->tensix->card;
    if (!card->telemetry.tells_harvesting)
        return found(exam, "%u cores, %u DRAM banks", card->grid.n_cores, card->grid.n_banks);
    return found(exam, "%u cores (columns %#x), %u DRAM banks (%#x)", card->grid.n_cores,
                 card->telemetry.harvesting.columns, card->grid.n_banks, card->telemetry.harvesting.banks);
}

/* ---- Memories ---- */

struct memories {
    const uint32_t *tiles;
    uint32_t n_tiles, bytes;
    const char *tile_name;
};

/* Address 0, every power of two, and the end: a stuck or crossed address line makes two of them one. */
static uint64_t next_sample(uint64_t address, uint32_t bytes)
{
    uint64_t last = bytes - SAMPLE_BYTES;
    return address == last ? bytes : MIN(MAX(2 * address, SAMPLE_BYTES), last);
}

static ingot_status visit_sample(struct card *card, const char *tile_name, uint32_t tile, uint32_t address,
                                 uint32_t flip, bool reads, ingot_error *err)
{
    uint32_t pattern[SAMPLE_WORDS], seen[SAMPLE_WORDS];
    for (uint32_t i = 0; i < SAMPLE_WORDS; i++)
        pattern[i] = ((address + i) * 0x9E3779B1U + tile * 0x85EBCA6BU) ^ flip;
    if (!reads)
        return card_write(card, tile, address, pattern, sizeof pattern, err);
    TRY(card_read(card, tile, address, seen, sizeof seen, err));
    for (uint32_t i = 0; i < SAMPLE_WORDS; i++)
        if (seen[i] != pattern[i])
            return FAIL(err, INGOT_DEVICE, "%s (%u, %u) holds %08x at %#zx, where %08x was written", tile_name,
                        COORDINATE_X(tile), COORDINATE_Y(tile), seen[i], address + i * sizeof seen[0], pattern[i]);
    return INGOT_OK;
}

/* All is written before any is read, so that two tiles which are one show too. Then again with every bit flipped. */
static ingot_status examine_memories(struct examination *exam, struct memories memories, ingot_error *err)
{
    for (uint32_t pass = 0; pass < 4; pass++)
        for (const uint32_t *tile = memories.tiles; tile < memories.tiles + memories.n_tiles; tile++)
            for (uint64_t address = 0; address < memories.bytes; address = next_sample(address, memories.bytes))
                TRY(visit_sample(&exam->tensix->card, memories.tile_name, *tile, (uint32_t)address,
                                 pass < 2 ? 0 : UINT32_MAX, pass % 2, err));
    return found(exam, "samples across %g MiB read back in each of %u %ss", memories.bytes / 0x1p20, memories.n_tiles,
                 memories.tile_name);
}

static ingot_status examine_l1(struct examination *exam, ingot_error *err)
{
    struct card *card = &exam->tensix->card;
    cores_stop(card);
    return examine_memories(exam, (struct memories){card->grid.cores, card->grid.n_cores, L1_BYTES, "core"}, err);
}

static ingot_status examine_dram(struct examination *exam, ingot_error *err)
{
    const struct grid *grid = &exam->tensix->card.grid;
    return examine_memories(exam, (struct memories){grid->banks, grid->n_banks, BANK_BYTES, "bank"}, err);
}

/* ---- Programs ---- */

static double device_seconds(struct tensix *tensix)
{
    struct link *link = tensix->card.link;
    return link->ops->modelled_time ? link->ops->modelled_time(link).seconds : system_seconds();
}

struct outcome {
    double error, seconds; /* of the last step */
};

static ingot_status load_and_step(struct tensix *tensix, struct check *check, uint32_t steps, struct outcome *outcome,
                                  ingot_error *err)
{
    TRY(check_load(check, &tensix->device, err));
    for (uint32_t step = 0; step < steps; step++) {
        tensix->fetches_ahead = false; /* so that every weight comes from DRAM, and while the clock runs */
        double start = device_seconds(tensix);
        TRY(check_step(check, &tensix->device, err));
        outcome->seconds = device_seconds(tensix) - start;
        TRY(check_compare(check, &outcome->error, err));
    }
    return INGOT_OK;
}

/* Frees the check, and leaves the device ready for another plan. */
static ingot_status run_check(struct tensix *tensix, struct check *check, uint32_t steps, struct outcome *outcome,
                              ingot_error *err)
{
    *outcome = (struct outcome){0};
    ingot_status status = load_and_step(tensix, check, steps, outcome, err);
    tensix_unload(tensix);
    check_free(check);
    return status;
}

/* A tile of outputs for every core in use, so it reaches every bank, the barriers and host memory. */
static ingot_status run_known_answer(struct tensix *tensix, ingot_error *err)
{
    struct check check;
    struct outcome outcome;
    check_product(&check, TILE_SIDE, tensix->cores_used * TILE_SIDE);
    return run_check(tensix, &check, 1, &outcome, err);
}

ingot_status tensix_prove(struct tensix *tensix, ingot_error *err)
{
    ingot_error failure;
    if (run_known_answer(tensix, &failure) == INGOT_OK)
        return INGOT_OK;
    return FAIL(err, failure.status, "%s failed its known-answer test, and `ingot doctor` may tell why: %s",
                tensix->card.link->name, failure.message);
}

static ingot_status examine_one_core(struct examination *exam, ingot_error *err)
{
    struct tensix *tensix = exam->tensix;
    tensix->cores_used = 1;
    TRY(run_known_answer(tensix, err));
    tensix->cores_used = tensix->card.grid.n_cores;
    uint32_t hub = tensix->card.grid.cores[HUB_CORE];
    return found(exam, "core (%u, %u) multiplies exactly, and reaches host memory", COORDINATE_X(hub),
                 COORDINATE_Y(hub));
}

static ingot_status examine_all_cores(struct examination *exam, ingot_error *err)
{
    TRY(run_known_answer(exam->tensix, err));
    return found(exam, "%u multiply exactly, and meet at barriers", exam->tensix->cores_used);
}

static ingot_status examine_ops(struct examination *exam, ingot_error *err)
{
    struct outcome outcome;
    for (uint32_t index = 0; check_op(&exam->check, index); index++) {
        exam->stage = exam->check.name;
        TRY(run_check(exam->tensix, &exam->check, 1, &outcome, err));
        found(exam, "largest error %.2g", outcome.error);
    }
    return INGOT_OK;
}

static ingot_status examine_bandwidth(struct examination *exam, ingot_error *err)
{
    const struct device_info *info = &exam->tensix->device.info;
    if (info->simulated && !info->modelled)
        return found(exam, "not measured: %s keeps no time", exam->tensix->card.link->name);
    uint32_t outputs = exam->tensix->cores_used * TILE_SIDE * STREAM_TILES;
    check_product(&exam->check, STREAM_INPUTS, outputs);
    struct outcome outcome;
    /* On a card, the first step also waits for the cores to start and for the host's caches. */
    TRY(run_check(exam->tensix, &exam->check, info->modelled ? 1 : 2, &outcome, err));

    double bytes = (double)STREAM_INPUTS * outputs * sizeof(uint16_t);
    double rate = bytes / outcome.seconds;
    char figures[128];
    (void)snprintf(figures, sizeof figures, "%.0f of %.0f GB/s%s, over one step that reads %.0f MB of weights",
                   rate / 1e9, info->bandwidth / 1e9, info->modelled ? ", modelled" : "", bytes / 1e6);
    if (rate < LEAST_BANDWIDTH_SHARE * info->bandwidth)
        return FAIL(err, INGOT_DEVICE, "only %s", figures);
    return found(exam, "%s", figures);
}

/* ---- The stages ---- */

#define RESET "reset the card with `tt-smi -r`"
#define REPORT "if it fails again, report it with this output"

static const struct stage {
    const char *name;
    ingot_status (*run)(struct examination *exam, ingot_error *err);
    const char *advice; /* for a card; NULL where each failure brings its own */
} stages[] = {
    {"driver", reach, NULL},
    {"firmware", examine_firmware, NULL},
    {"harvesting", examine_harvesting, NULL},
    {"L1", examine_l1, RESET "; " REPORT},
    {"DRAM", examine_dram, "see in tt-smi whether the DRAM has trained, and " RESET "; " REPORT},
    {"one core", examine_one_core, "look for IOMMU faults in `dmesg`, and " RESET "; " REPORT},
    {"all cores", examine_all_cores, RESET "; " REPORT},
    {"ops", examine_ops, "another program may have left the cores configured: " RESET "; " REPORT},
    {"bandwidth", examine_bandwidth, "see in tt-smi whether the card is hot or short of power; " REPORT},
};

ingot_status tensix_examine(const struct backend *backend, const struct device_options *options,
                            finding_handler *handle, void *context, ingot_error *err)
{
    struct examination exam = {backend, *options, handle, context, .kmd.file = -1};
    exam.options.timing_only = false;
    ingot_error failure = {0};
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
        exam.stage = stage->name;
        if (stage->run(&exam, &failure) == INGOT_OK)
            continue;
        const char *advice = backend == &tt_backend ? stage->advice : "report it with this output";
        error_set(err, failure.status, "%s: %.*s%s%s", exam.stage, MOST_FAILURE_BYTES, failure.message,
                  stage->advice ? "; " : "", stage->advice ? advice : "");
        break;
    }
    kmd_close(&exam.kmd);
    if (exam.link)
        exam.link->ops->close(exam.link);
    if (exam.tensix)
        backend->close(&exam.tensix->device);
    return failure.status;
}
