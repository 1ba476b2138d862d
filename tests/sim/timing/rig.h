/* A simulated p150 with the benchmark kernels on it. Anything that goes wrong fails the test. */
#pragma once

#include "kernels/task.h"
#include "tensix/card.h"

struct rig {
    struct card card;
    uint32_t n_busy;
    uint32_t busy[MAX_CORES];
};

void rig_open(struct rig *rig);
void rig_assign(struct rig *rig, uint32_t core, struct task task);

/* What the cores answer, in cycles. */
struct outcome {
    double first; /* of those assigned */
    double fastest, slowest;
};

/* Lets the cores go at the same moment, and closes the rig. */
struct outcome rig_run(struct rig *rig);
