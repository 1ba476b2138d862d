/* A core runs one descriptor at a time. The mover posts it as a job, does its own part, and waits for compute's. */
#pragma once

#include "tensix/kernels/noc.h"
#include "tensix/protocol/states.h"

/* The one in hand. The fetcher has a scope of its own, far ahead, and no job. */
extern struct job job;
extern struct scope here;

/* Mover. */
void job_post(void);
bool job_is_computed(void);

/* Compute: waits for the next job, and returns its descriptor. */
const struct descriptor *job_take(void);

void job_finish(void);

/* Mover: notes that the job cannot be done as asked. The core's first refusal in a step goes to the host. */
void refuse(enum refusal refusal);

static inline volatile struct job_times *job_times(void)
{
    return (volatile struct job_times *)core->times.address + job.index;
}

/* ---- Values ---- */

static inline uint32_t job_bytes(void)
{
    return job.strips * STRIP_BYTES;
}

/* Those of a step's rows that are in this core's tiles. */
struct row_range {
    uint32_t first, end;
};

static inline struct row_range team_rows(uint32_t n_rows)
{
    uint32_t first = here.crew->team * job.strips * STRIP_ROWS;
    return (struct row_range){first, MIN(n_rows, first + job.strips * STRIP_ROWS)};
}

/* Mover: a stripe of a state. A slot that is not there is refused, and the last, a spare, stands in for it. */
static inline struct remote in_state(struct states states, struct state_shape shape, uint32_t slot, uint32_t stripe)
{
    if (slot >= states.slots)
        refuse(REFUSED_WINDOW);
    return in_bank(state_place(states, shape, slot < states.slots ? slot : states.slots - 1, stripe, core->n_banks));
}

/* Of a core's `index`th own tile. */
static inline uint32_t own_tile_address(struct value value, uint32_t index)
{
    uint32_t round = index + (here.crew->member < value.first_member);
    return value.address + round * bytes_in_form(value.form, here.crew->tile_bytes);
}

static inline uint32_t owner_of(const struct crew *crew, struct value value, uint32_t tile)
{
    return (value.first_member + tile) % crew->members;
}

/* Walks a value's tiles in one team, without dividing. */
struct tile_walk {
    const uint32_t *route, *team_routes, *team_end;
    uint32_t address, tile_bytes;
};

static inline struct tile_walk tile_walk_in(const struct crew *crew, uint32_t team, struct value value, uint32_t tile)
{
    const uint32_t *routes = crew->routes + team * crew->members;
    uint32_t round = (value.first_member + tile) / crew->members;
    uint32_t tile_bytes = bytes_in_form(value.form, crew->tile_bytes);
    return (struct tile_walk){routes + value.first_member + tile - round * crew->members, routes,
                              routes + crew->members, value.address + round * tile_bytes, tile_bytes};
}

static inline struct tile_walk tile_walk_from(struct value value, uint32_t tile)
{
    return tile_walk_in(here.crew, here.crew->team, value, tile);
}

/* From the left half of one of the step's rows, in a crew whose teams have `strips` each. */
static inline struct tile_walk tile_walk_at_row(const struct crew *crew, uint32_t strips, struct value value,
                                                uint32_t tile, uint32_t row)
{
    uint32_t team = row / (strips * STRIP_ROWS);
    value.address += half_row_offset_in_form(value.form, strips, row - team * strips * STRIP_ROWS, 0);
    return tile_walk_in(crew, team, value, tile);
}

static inline struct remote tile_walk_next(struct tile_walk *walk)
{
    struct remote tile = {*walk->route, walk->address};
    if (++walk->route == walk->team_end) {
        walk->route = walk->team_routes;
        walk->address += walk->tile_bytes;
    }
    return tile;
}
