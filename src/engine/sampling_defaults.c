#include "engine/sampling_defaults.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "format/settings.h"

enum { NO_TOP_K = -1, WHOLE_TEXT = -1, MAX_TEMPERATURE = 1000, MAX_REPEAT_PENALTY = 100 };

struct keys {
    const char *top_k, *top_p, *min_p, *temperature, *repeat_penalty;
};

static const struct keys folder_keys = {"top_k", "top_p", "min_p", "temperature", "repetition_penalty"};
static const struct keys gguf_keys = {"general.sampling.top_k", "general.sampling.top_p", "general.sampling.min_p",
                                      "general.sampling.temp", "general.sampling.penalty_repeat"};

static ingot_status read_number(const struct settings *stated, const char *key, double highest, double *value,
                                ingot_error *err)
{
    const json_t *json = settings_get(stated, key);
    if (!json)
        return INGOT_OK;
    *value = json_number_value(json);
    if (!json_is_number(json) || *value < 0 || *value > highest)
        return FAIL(err, INGOT_BAD_FILE, "%s: %s must be a number from 0 to %g", stated->path, key, highest);
    return INGOT_OK;
}

/* Only a GGUF states one, and as in llama.cpp a window of 0 turns the penalty off. */
static ingot_status read_repeat_window(const struct settings *stated, ingot_sampler_options *sampling, ingot_error *err)
{
    static const char key[] = "general.sampling.penalty_last_n";
    const json_t *window = settings_get(stated, key);
    if (!window || json_number_value(window) == WHOLE_TEXT)
        return INGOT_OK;
    TRY(settings_whole(stated, key, 0, INT32_MAX, &sampling->repeat_last_n, err));
    if (sampling->repeat_last_n == 0)
        sampling->repeat_penalty = 1;
    return INGOT_OK;
}

ingot_status sampling_defaults(const struct model *model, ingot_sampler_options *sampling, ingot_error *err)
{
    *sampling =
        (ingot_sampler_options){.top_k = 40, .top_p = 0.95, .min_p = 0.05, .temperature = 0.8, .repeat_penalty = 1};
    const struct settings *stated = model->generation;
    const struct keys *keys = strcmp(model->format, "GGUF") == 0 ? &gguf_keys : &folder_keys;
    if (json_number_value(settings_get(stated, keys->top_k)) == NO_TOP_K) /* as vLLM and llama.cpp spell 0 */
        sampling->top_k = 0;
    else
        TRY(settings_whole(stated, keys->top_k, 0, INT32_MAX, &sampling->top_k, err));
    TRY(read_number(stated, keys->top_p, 1, &sampling->top_p, err));
    sampling->top_p = fmax(sampling->top_p, DBL_MIN); /* a stated 0 keeps only the likeliest */
    TRY(read_number(stated, keys->min_p, 1, &sampling->min_p, err));
    TRY(read_number(stated, keys->temperature, MAX_TEMPERATURE, &sampling->temperature, err));
    TRY(read_number(stated, keys->repeat_penalty, MAX_REPEAT_PENALTY, &sampling->repeat_penalty, err));
    TRY(read_repeat_window(stated, sampling, err));

    bool samples = true;
    TRY(settings_flag(stated, "do_sample", &samples, err));
    if (!samples)
        sampling->temperature = 0;
    return INGOT_OK;
}
