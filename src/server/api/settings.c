#include "settings.h"

#include <ctype.h>
#include <stdlib.h>

#include "chance.h"
#include "compose.h"

enum { UNSET = -1 }; /* what clients of llama-server and vLLM send for no seed, no limit and no top-k */

static uint32_t last_token(const struct service *service)
{
    return ingot_model_describe(service->model)->vocabulary - 1;
}

uint32_t read_token(const struct service *service, struct field token)
{
    return as_integer(token, 0, last_token(service), 0);
}

static void read_biases(const struct service *service, struct field biases, ingot_sampler_options *sampling)
{
    size_t count = json_object_size(as_object(biases));
    ingot_logit_bias *list = count > 0 ? checked(biases, calloc(count, sizeof *list)) : NULL;
    sampling->biases = list;
    sampling->n_biases = 0;
    if (!list)
        return;
    const char *key;
    json_t *value;
    json_object_foreach (biases.json, key, value) {
        char *end;
        unsigned long token = strtoul(key, &end, 10);
        if (!isdigit((unsigned char)*key) || *end || token > last_token(service))
            reject(biases, "has the key \"%.64s\", which is no token from 0 to %u", key, last_token(service));
        list[sampling->n_biases++] = (ingot_logit_bias){token, as_number(member(biases, key), -100, 100, 0)};
    }
}

/* By llama-server's names, and by that of vLLM and transformers. */
static void read_repeat_penalty(struct field body, ingot_sampler_options *sampling)
{
    for (const char *const *name = WORDS("repetition_penalty", "repeat_penalty"); *name; name++)
        sampling->repeat_penalty = as_number(member(body, *name), 0, 100, sampling->repeat_penalty);
    int64_t last_n = as_integer(member(body, "repeat_last_n"), UNSET, UINT32_MAX,
                                sampling->repeat_last_n ? (int64_t)sampling->repeat_last_n : UNSET);
    sampling->repeat_last_n = last_n == UNSET ? 0 : last_n;
    if (last_n == 0)
        sampling->repeat_penalty = 1;
}

static void read_sampling(const struct service *service, struct field body, ingot_sampler_options *sampling)
{
    *sampling = service->sampling;
    sampling->temperature = as_number(member(body, "temperature"), 0, 100, sampling->temperature);
    sampling->top_p = as_number(member(body, "top_p"), 0, 1, sampling->top_p);
    sampling->min_p = as_number(member(body, "min_p"), 0, 1, sampling->min_p);
    sampling->presence_penalty = as_number(member(body, "presence_penalty"), -2, 2, sampling->presence_penalty);
    sampling->frequency_penalty = as_number(member(body, "frequency_penalty"), -2, 2, sampling->frequency_penalty);
    int64_t top_k = as_integer(member(body, "top_k"), UNSET, UINT32_MAX, sampling->top_k);
    sampling->top_k = top_k == UNSET ? 0 : top_k;
    if (sampling->top_p == 0) /* to clients it keeps only the likeliest, and to the library all */
        sampling->top_k = 1;
    int64_t seed = as_integer(member(body, "seed"), INT64_MIN, INT64_MAX, UNSET);
    sampling->seed = seed == UNSET ? random_bits() : (uint64_t)seed;
    read_repeat_penalty(body, sampling);
    read_biases(service, member(body, "logit_bias"), sampling);
}

/* Other servers' ways to steer an answer. To pass over them would give an answer that was not asked for. */
static void refuse_other_samplers(struct field body)
{
    refuse_unsupported(body, WORDS("grammar", "json_schema", "guided_json", "guided_regex", "guided_choice",
                                   "guided_grammar", "structured_outputs", "mirostat", "dry_multiplier",
                                   "xtc_probability", "dynatemp_range", "min_tokens", "stop_token_ids"));
    for (const char *const *name = WORDS("typical_p", "best_of"); *name; name++) {
        struct field factor = member(body, *name);
        if (factor.json && json_number_value(factor.json) != 1)
            reject(factor, "is not supported, except as 1");
    }
}

void read_settings(const struct service *service, struct field body, struct request *request)
{
    read_sampling(service, body, &request->sampling);
    refuse_other_samplers(body);
    request->n_choices = 1;
    request->max_tokens = UINT64_MAX;
    request->streams = as_flag(member(body, "stream"), false);
    request->ignores_end = as_flag(member(body, "ignore_eos"), false);
    request->template_kwargs = json_incref(as_object(member(body, "chat_template_kwargs")));
}

void read_max_tokens(struct field limit, struct request *request)
{
    if (json_number_value(limit.json) == UNSET)
        request->max_tokens = UINT64_MAX;
    else if (limit.json)
        request->max_tokens = as_integer(limit, 1, INT64_MAX, 1);
}

static void add_stop(struct field stop, struct request *request)
{
    if (json_string_length(as_string(stop)) > 0)
        request->stops =
            checked(stop, with_item(request->stops ? request->stops : json_array(), json_incref(stop.json)));
}

void read_stops(struct field stops, struct request *request)
{
    if (!json_is_array(stops.json))
        add_stop(stops, request);
    else if (count_items(stops) > MAX_STOPS)
        reject(stops, "holds %zu strings, and the most is %d", count_items(stops), MAX_STOPS);
    else
        for (size_t i = 0; i < count_items(stops); i++)
            add_stop(item(stops, i), request);
}

void read_format(struct field format, struct field schema, struct request *request)
{
    if (!format.json)
        return;
    struct field type = required(member(format, "type"));
    expect_word(type, WORDS("text", "json_object", "json_schema"));
    if (is_word(type, "json_object") && !schema.json)
        request->schema = checked(format, json_pack("{ss}", "type", "object"));
    else if (!is_word(type, "text"))
        request->schema = json_incref(as_object(required(schema)));
}

void refuse_unsupported(struct field body, const char *const *names)
{
    for (; *names; names++) {
        struct field field = member(body, *names);
        if (json_is_true(field.json) || json_is_object(field.json) || json_number_value(field.json) != 0 ||
            json_string_length(field.json) > 0 || json_array_size(field.json) > 0)
            reject(field, "is not supported");
    }
}
