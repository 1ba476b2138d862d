#include <inttypes.h>

#include "commands.h"
#include "output.h"
#include "timing.h"
#include "workload.h"

enum { FEW_STEPS = 16 }; /* more are a long wait on a simulator */

/* Each is NaN until it is measured, and on a device that cannot tell. */
struct pace {
    double tokens_per_second, dram_busy_share;
};

struct bench {
    const struct options *options;
    struct workload workload;
    struct pace prefill, decode;
    double bandwidth; /* bytes a second; NaN where there is none to compare with */
};

/* Times `steps` steps that each feed `length` tokens to `sequences` sequences. */
static ingot_status measure(struct workload *workload, size_t steps, size_t sequences, size_t length, struct pace *pace,
                            ingot_error *err)
{
    ingot_device_time start = ingot_session_time(workload->session);
    for (size_t step = 0; step < steps; step++)
        TRY(workload_step(workload, sequences, step * length, length, err));
    ingot_device_time end = ingot_session_time(workload->session);
    double seconds = end.seconds - start.seconds;
    pace->tokens_per_second = tokens_per_second(steps * sequences * length, seconds);
    pace->dram_busy_share = (end.dram_busy_seconds - start.dram_busy_seconds) / seconds;
    return INGOT_OK;
}

/* A step reads the weights once for the whole batch, and each sequence's cache at its mean length over the run. */
static uint64_t bytes_per_token(const struct bench *bench)
{
    const struct options *options = bench->options;
    const ingot_model_info *model = ingot_model_describe(bench->workload.model);
    uint64_t twice_mean_length = (uint64_t)(2 * options->depth + options->n_predict + 1);
    return model->weight_bytes_per_step / (uint64_t)options->batch + model->state_bytes +
           model->cache_bytes_per_token * twice_mean_length / 2;
}

static double bandwidth_share(const struct bench *bench)
{
    return (double)bytes_per_token(bench) * bench->decode.tokens_per_second / bench->bandwidth;
}

static json_t *result_json(const struct bench *bench)
{
    bool modelled = bench->workload.device->modelled;
    return json_pack("{so so sI so sb so*}", "prefill_tps", json_figure(bench->prefill.tokens_per_second), "decode_tps",
                     json_figure(bench->decode.tokens_per_second), "bytes_per_token",
                     (json_int_t)bytes_per_token(bench), "bandwidth_share", json_figure(bandwidth_share(bench)),
                     "modelled", modelled, "dram_busy_share",
                     modelled ? json_figure(bench->decode.dram_busy_share) : NULL);
}

static void print_result(const struct bench *bench)
{
    const struct options *options = bench->options;
    const ingot_device_info *device = bench->workload.device;
    const char *mark = modelled_mark(device);
    printf("device     %s (%s)\n", device->name, device->description);
    if (!has_meaningful_time(device))
        printf("speeds     " SIMULATOR_CAVEAT "\n");
    if (options->n_prompt)
        printf("prefill    %.2f %stokens/s (%" PRId64 " tokens at depth %" PRId64 ")\n",
               bench->prefill.tokens_per_second, mark, options->n_prompt, options->depth);
    if (options->n_predict)
        printf("decode     %.2f %stokens/s (%" PRId64 " x %" PRId64 " tokens at depth %" PRId64 ")\n"
               "reads      %.1f MB a token\n",
               bench->decode.tokens_per_second, mark, options->batch, options->n_predict, options->depth,
               (double)bytes_per_token(bench) / 1e6);
    if (!isnan(bandwidth_share(bench)))
        printf("bandwidth  %.1f%% of %.1f GB/s%s\n", 100 * bandwidth_share(bench), bench->bandwidth / 1e9,
               device->modelled ? ", modelled" : "");
    if (!isnan(bench->decode.dram_busy_share))
        printf("DRAM       busy for %.1f%% of the modelled time\n", 100 * bench->decode.dram_busy_share);
}

static ingot_status run_bench(struct bench *bench, ingot_error *err)
{
    const struct options *options = bench->options;
    struct workload *workload = &bench->workload;
    size_t n_prompt = (size_t)options->n_prompt, n_predict = (size_t)options->n_predict;
    size_t batch = n_predict ? (size_t)options->batch : 1;
    if (n_prompt == 0 && n_predict == 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "with -p 0 and -n 0 there is nothing to measure");
    TRY(workload_open(workload, options, batch, n_prompt > n_predict ? n_prompt : n_predict, err));
    if (options->json && !has_meaningful_time(workload->device))
        fprintf(stderr, "%s: speeds are " SIMULATOR_CAVEAT "\n", workload->device->name);
    if (workload->device->modelled && n_predict > FEW_STEPS)
        fprintf(stderr, "note: every step is simulated, and modelled time has no noise; -n 2 is far quicker\n");

    if (n_prompt && !workload->device->simulated) /* the first touch of memory is not the prompt's own cost */
        TRY(workload_step(workload, 1, 0, n_prompt, err));
    if (n_prompt)
        TRY(measure(workload, 1, 1, n_prompt, &bench->prefill, err));
    if (n_predict)
        TRY(measure(workload, n_predict, batch, 1, &bench->decode, err));
    if (n_predict && has_meaningful_time(workload->device))
        TRY(ingot_session_bandwidth(workload->session, &bench->bandwidth, err));
    if (options->json)
        return output_json(result_json(bench), err);
    print_result(bench);
    return INGOT_OK;
}

ingot_status command_bench(const struct options *options, ingot_error *err)
{
    struct bench bench = {.options = options, .prefill = {NAN, NAN}, .decode = {NAN, NAN}, .bandwidth = NAN};
    ingot_status status = run_bench(&bench, err);
    workload_close(&bench.workload);
    return status;
}
