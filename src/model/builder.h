/* Writing a plan. The first failure is kept and every later call does nothing, so an architecture checks no errors. */
#pragma once

#include "model/config.h"

struct builder {
    const struct source *source;
    const struct config *config;
    struct plan *plan;
    bool *used; /* for each tensor of the source */
    uint32_t layers_begun;
    ingot_status status;
    ingot_error *err;
};

typedef void plan_writer(struct builder *builder);

/* The plan lasts as long as the source's arena. A tensor of the source that it leaves unused is refused. */
ingot_status plan_build(const struct source *source, const struct config *config, plan_writer *write, struct plan *plan,
                        ingot_error *err);

/* False after the last. Roles that each layer has mean this layer's from here on. */
bool next_layer(struct builder *builder);

/* All layers share the buffer of a name, which is made when it is first asked for. */
int buffer_named(struct builder *builder, const char *name, uint32_t width);
uint32_t width_of(const struct builder *builder, int buffer);
uint32_t new_cache(struct builder *builder, uint32_t kv_heads, uint32_t head_size);

/* The plan's head starts after the last op that touches a cache or state. */
void emit(struct builder *builder, struct op op);

/* Passes on what the arena gave, and fails the builder if that is NULL. */
void *allocated(struct builder *builder, void *memory);
