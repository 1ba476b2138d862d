/* The memory of all requests together. Small ones are never refused or held up for it. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>

#include "fault.h"

struct budget {
    atomic_size_t bytes; /* of the bodies of open requests, as sent and as parsed */
    sem_t turns;         /* to make a prompt of a large one, which takes many times as much for a while */
};

/* One request's. Starts zeroed, but for its budget. */
struct claim {
    struct budget *budget;
    size_t bytes;
    bool has_turn;
};

void budget_start(struct budget *budget);

/* False, with a fault, if there is no room. */
bool claim_add(struct claim *claim, size_t bytes, struct fault *fault);
bool claim_is_large(const struct claim *claim);

/* A large one waits for its turn. */
void claim_start_turn(struct claim *claim);
void claim_end_turn(struct claim *claim); /* if it has one */

void claim_release(struct claim *claim);
