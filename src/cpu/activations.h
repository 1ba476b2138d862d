/* A plan's buffers in host memory, and which of a step's rows they hold. */
#pragma once

#include "cpu/region.h"
#include "model/backend.h"

/* Each row of a buffer is padded to a multiple of this many floats, so that kernels can write whole vectors. */
enum { ROW_PADDING = 64 };

struct row_set {
    const struct row *rows;
    uint32_t count;
};

struct activations {
    const struct plan *plan;
    struct row_set body; /* the step's rows */
    struct row_set head; /* those of them that want logits */
    struct row *head_rows;
    struct host_buffer {
        struct region memory;
        size_t stride;     /* floats from one row to the next */
        bool crosses_head; /* what the body leaves in it is read by the head, or returned */
    } * buffers;
};

ingot_status activations_create(struct activations *activations, const struct plan *plan, uint32_t max_rows,
                                ingot_error *err);
void activations_destroy(struct activations *activations);

void activations_begin_step(struct activations *activations, const struct step *step);

/* Between the body and the head: moves the rows that want logits to the front of their buffers. */
void activations_enter_head(const struct activations *activations);

/* Copies one of the head's rows to its place in the step's logits. */
void activations_return_row(const struct activations *activations, uint32_t row, float *logits);

static inline float *activations_row(const struct activations *activations, int buffer, uint32_t row)
{
    return (float *)activations->buffers[buffer].memory.data + row * activations->buffers[buffer].stride;
}

static inline uint32_t activations_width(const struct activations *activations, int buffer)
{
    return activations->plan->buffers[buffer].width;
}
