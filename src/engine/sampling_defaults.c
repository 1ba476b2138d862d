#include "engine/sampling_defaults.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "format/settings.h"

enum { NO_TOP_K = -1, MAX_TEMPERATURE = 1000 };

struct keys {
    const char *top_k, *top_p, *min_p, *temperature;
};

static const struct keys folder_keys = {"top_k", "top_p", "min_p", "temperature"};
static const struct keys gguf_keys = {"general.sampling.top_k", "general.sampling.top_p", "general.sampling.min_p",
                                      "general.sampling.temp"};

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

ingot_status sampling_defaults(const struct model *model, ingot_sampler_options *sampling, ingot_error *err)
{
    *sampling = (ingot_sampler_options){.top_k = 40, .top_p = 0.95, .min_p = 0.05, .temperature = 0.8};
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

    bool samples = true;
    TRY(settings_flag(stated, "do_sample", &samples, err));
    if (!samples)
        sampling->temperature = 0;
    return INGOT_OK;
}
