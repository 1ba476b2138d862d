/* A core runs one descriptor at a time. The reader posts it as a job, each processor does its part, and the writer
 * finishes last. */
#pragma once

#include "tensix/kernels/core.h"

extern struct job job; /* the one in hand */

/* Reader: waits until the last job is finished, and posts the next. */
void job_post(struct job next);

/* The others: waits for the next job, and returns its descriptor. */
const struct descriptor *job_take(void);

void job_await(uint32_t processor); /* until that processor has done its part */
void job_finish(void);

/* Notes that the job cannot be done as asked. The core's first refusal in a step goes to the host. */
void refuse(enum refusal refusal);

static inline volatile struct job_times *job_times(void)
{
    return (volatile struct job_times *)core->times.address + job.index;
}

/* The job's strips of a core's `index`th own tile of a value. */
static inline uint32_t own_tile_address(struct value value, uint32_t index)
{
    return value.address + index * TILE_BYTES + job.first_strip * STRIP_BYTES;
}
