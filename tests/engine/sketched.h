/* A model made of a sketch, for a test program that runs real devices through the engine. */
#pragma once

#include "testing.h"

#include "engine/session.h"
#include "ops/harness/sketch.h"

enum { SKETCHED_CONTEXT = 400 };

static ingot_error err;
static struct sketch sketch;
static struct model inner;
static ingot_model model = {.inner = &inner};
static ingot_sampler *greedy;
static uint32_t tokens[SKETCHED_CONTEXT]; /* random */

/* Ends a group's setup, once the sketch has its ops. */
static int finish_model(void)
{
    assert_ok(plan_check(&sketch.plan, &err));
    inner = (struct model){.plan = sketch.plan, .trained_context = SKETCHED_CONTEXT};
    model.info = model_summary(&inner);
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        tokens[i] = random_below(&sketch, model.info.vocabulary);
    assert_ok(ingot_sampler_open(model.info.vocabulary, &(ingot_sampler_options){0}, &greedy, &err));
    return 0;
}

static int free_model(void **state)
{
    (void)state;
    ingot_sampler_close(greedy);
    sketch_destroy(&sketch);
    return 0;
}
