#include <inttypes.h>
#include <stdlib.h>

#include "commands.h"
#include "locate.h"
#include "output.h"
#include "timing.h"

struct bench {
    const struct options *options;
    ingot_model *model;
    ingot_session *session;
    uint32_t *tokens;  /* arbitrary: speed does not depend on them */
    ingot_feed *feeds; /* [batch] */
    float *logits;     /* [batch][vocabulary] */
    double prefill_tps, decode_tps;
    double bandwidth; /* bytes a second; NaN where there is none to compare with */
};

static ingot_status prepare(struct bench *bench, ingot_error *err)
{
    const struct options *options = bench->options;
    size_t batch = options->n_predict ? (size_t)options->batch : 1;
    size_t longest = (size_t)(options->n_prompt > options->n_predict ? options->n_prompt : options->n_predict);
    if (longest == 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "with -p 0 and -n 0 there is nothing to measure");
    TRY(open_named_model(options, &bench->model, err));
    ingot_session_options room = {
        .device = options_device(options, options->device),
        .sequences = (uint32_t)batch,
        .context = (uint32_t)((size_t)options->depth + longest),
    };
    TRY(ingot_session_open(bench->model, &room, &bench->session, err));

    uint32_t vocabulary = ingot_model_describe(bench->model)->vocabulary;
    bench->tokens = calloc(longest + batch, sizeof *bench->tokens);
    bench->feeds = calloc(batch, sizeof *bench->feeds);
    bench->logits = calloc(batch * vocabulary, sizeof *bench->logits);
    if (!bench->tokens || !bench->feeds || !bench->logits)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < longest + batch; i++)
        bench->tokens[i] = (uint32_t)(i * 7919 % vocabulary); /* a prime stride, to scatter them */
    for (size_t i = 0; i < batch; i++)
        TRY(ingot_sequence_fill_random(ingot_session_sequence(bench->session, i), (size_t)options->depth, err));
    return INGOT_OK;
}

/* Times `steps` steps that each feed `length` tokens to `sequences` sequences, and then cuts those back. */
static ingot_status measure(struct bench *bench, size_t steps, size_t sequences, size_t length, double *speed,
                            ingot_error *err)
{
    double start = seconds_now();
    for (size_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < sequences; i++)
            bench->feeds[i] =
                (ingot_feed){ingot_session_sequence(bench->session, i), bench->tokens + step + i, length, 1};
        TRY(ingot_session_step(bench->session, bench->feeds, sequences, bench->logits, err));
    }
    *speed = tokens_per_second(steps * sequences * length, seconds_now() - start);
    for (size_t i = 0; i < sequences; i++)
        ingot_sequence_truncate(ingot_session_sequence(bench->session, i), (size_t)bench->options->depth);
    return INGOT_OK;
}

/* A step reads the weights once for the whole batch, and each sequence's cache at its mean length over the run. */
static uint64_t bytes_per_token(const struct bench *bench)
{
    const struct options *options = bench->options;
    const ingot_model_info *model = ingot_model_describe(bench->model);
    uint64_t twice_mean_length = (uint64_t)(2 * options->depth + options->n_predict + 1);
    return model->weight_bytes_per_step / (uint64_t)options->batch +
           model->cache_bytes_per_token * twice_mean_length / 2;
}

static ingot_status report(const struct bench *bench, ingot_error *err)
{
    const struct options *options = bench->options;
    uint64_t bytes = bytes_per_token(bench);
    double share = (double)bytes * bench->decode_tps / bench->bandwidth;
    if (options->json)
        return output_json(json_pack("{so so sI so sb}", "prefill_tps", json_figure(bench->prefill_tps), "decode_tps",
                                     json_figure(bench->decode_tps), "bytes_per_token", (json_int_t)bytes,
                                     "bandwidth_share", json_figure(share), "modelled", false),
                           err);

    const ingot_device_info *device = &ingot_session_describe(bench->session)->device;
    printf("device     %s (%s)\n", device->name, device->description);
    if (device->simulated)
        printf("speeds     " SIMULATOR_CAVEAT "\n");
    if (options->n_prompt)
        printf("prefill    %.2f tokens/s (%" PRId64 " tokens at depth %" PRId64 ")\n", bench->prefill_tps,
               options->n_prompt, options->depth);
    if (options->n_predict)
        printf("decode     %.2f tokens/s (%" PRId64 " x %" PRId64 " tokens at depth %" PRId64 ")\n"
               "reads      %.1f MB a token\n",
               bench->decode_tps, options->batch, options->n_predict, options->depth, (double)bytes / 1e6);
    if (!isnan(share))
        printf("bandwidth  %.0f%% of %.1f GB/s\n", 100 * share, bench->bandwidth / 1e9);
    return INGOT_OK;
}

static ingot_status run_bench(struct bench *bench, ingot_error *err)
{
    const struct options *options = bench->options;
    TRY(prepare(bench, err));
    const ingot_device_info *device = &ingot_session_describe(bench->session)->device;
    double warm_up_speed;
    if (!device->simulated)
        TRY(measure(bench, 1, 1, 1, &warm_up_speed, err)); /* brings every weight into memory */
    else if (options->json)
        fprintf(stderr, "%s: speeds are " SIMULATOR_CAVEAT "\n", device->name);

    if (options->n_prompt)
        TRY(measure(bench, 1, 1, (size_t)options->n_prompt, &bench->prefill_tps, err));
    if (options->n_predict)
        TRY(measure(bench, (size_t)options->n_predict, (size_t)options->batch, 1, &bench->decode_tps, err));
    if (options->n_predict && !device->simulated)
        TRY(ingot_session_bandwidth(bench->session, &bench->bandwidth, err));
    return report(bench, err);
}

ingot_status command_bench(const struct options *options, ingot_error *err)
{
    struct bench bench = {.options = options, .prefill_tps = NAN, .decode_tps = NAN, .bandwidth = NAN};
    ingot_status status = run_bench(&bench, err);
    free(bench.logits);
    free(bench.feeds);
    free(bench.tokens);
    ingot_session_close(bench.session);
    ingot_model_close(bench.model);
    return status;
}
