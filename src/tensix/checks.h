/* Small plans whose answers are known, to find out whether a device computes. They use only its back end's table. */
#pragma once

#include "base/arena.h"
#include "model/backend.h"

enum { CHECK_ROWS = 4, CHECK_OPS = 8, CHECK_PERIOD = 251 };

/* Row r of its step is token r at position r. It points into itself, so it cannot be moved. */
struct check {
    char name[32];
    struct plan plan;
    double answers[CHECK_ROWS][CHECK_PERIOD]; /* further columns repeat these */
    double tolerance;                         /* as a share of the largest answer */

    float *results; /* [CHECK_ROWS][width of the logits] */
    struct op ops[CHECK_OPS];
    struct plan_buffer buffers[CHECK_OPS];
    struct tensor weights[CHECK_OPS];
    struct cache cache;
    struct rope rope;
    struct delta_rule delta_rule;
    struct routing routing;
    struct arena arena;
    bool out_of_memory;
};

/* A BF16 product of small whole numbers, which must come out exactly. */
void check_product(struct check *check, uint32_t inputs, uint32_t outputs);

/* One for every op, and for a matmul with every type of weight. False past the last. */
bool check_op(struct check *check, uint32_t index);

/* The device holds the check's plan from here on, so unload it before the check is freed. */
ingot_status check_load(struct check *check, struct device *device, ingot_error *err);

ingot_status check_step(struct check *check, struct device *device, ingot_error *err);

/* Fails if the last step gave a wrong answer. `error` is the worst, as a share of the largest answer. */
ingot_status check_compare(const struct check *check, double *error, ingot_error *err);

void check_free(struct check *check);
