#include "workload.h"

#include <stdlib.h>

#include "failure.h"
#include "locate.h"
#include "timing.h"

ingot_status workload_open(struct workload *workload, const struct options *options, size_t sequences, size_t length,
                           ingot_error *err)
{
    workload->depth = (size_t)options->depth;
    TRY(open_named_model(options, &workload->model, err));
    ingot_session_options room = {
        .device = options_device(options, options->device),
        .sequences = (uint32_t)sequences,
        .context = (uint32_t)(workload->depth + length),
    };
    /* What is not computed cannot be checked for hazards; and uncomputed rows would all choose the same experts. */
    bool routes_rows = ingot_model_describe(workload->model)->experts > 0 && (options->n_prompt > 0 || sequences > 1);
    room.device.timing_only = !room.device.hazard_seed && !routes_rows;
    TRY(open_session(workload->model, &room, &workload->session, err));
    workload->device = &ingot_session_describe(workload->session)->device;

    uint32_t vocabulary = ingot_model_describe(workload->model)->vocabulary;
    ingot_sampler_options sampling = options_sampling(options, workload->model);
    TRY(ingot_sampler_open(vocabulary, &sampling, &workload->sampler, err));
    workload->tokens = calloc(length + sequences, sizeof *workload->tokens);
    workload->feeds = calloc(sequences, sizeof *workload->feeds);
    workload->draws = calloc(sequences, sizeof *workload->draws);
    if (!workload->tokens || !workload->feeds || !workload->draws)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < length + sequences; i++)
        workload->tokens[i] = (uint32_t)(i * 7919 % vocabulary); /* a prime stride, to scatter them */
    for (size_t i = 0; i < sequences; i++)
        TRY(ingot_sequence_fill_random(ingot_session_sequence(workload->session, i), workload->depth, err));

    /* Only a first step brings the weights into memory, and waits for the cores to start. */
    return has_meaningful_time(workload->device) ? workload_step(workload, 1, 0, 1, err) : INGOT_OK;
}

void workload_close(struct workload *workload)
{
    ingot_sampler_close(workload->sampler);
    free(workload->draws);
    free(workload->feeds);
    free(workload->tokens);
    ingot_session_close(workload->session);
    ingot_model_close(workload->model);
}

void workload_aim(struct workload *workload, size_t sequences, size_t offset, size_t length)
{
    for (size_t i = 0; i < sequences; i++) {
        ingot_sequence *sequence = ingot_session_sequence(workload->session, i);
        ingot_sequence_truncate(sequence, workload->depth + offset);
        workload->feeds[i] = (ingot_feed){sequence, workload->tokens + offset + i, length, 1};
        workload->draws[i].sampler = workload->sampler;
    }
}

ingot_status workload_step(struct workload *workload, size_t sequences, size_t offset, size_t length, ingot_error *err)
{
    workload_aim(workload, sequences, offset, length);
    return ingot_session_draw(workload->session, workload->feeds, sequences, workload->draws, err);
}
