#include "budget.h"

#include <microhttpd.h>

enum { BUDGET_MIB = 512, LARGE_BYTES = 256 << 10, TURNS = 2 };

void budget_start(struct budget *budget)
{
    sem_init(&budget->turns, 0, TURNS);
}

bool claim_add(struct claim *claim, size_t bytes, struct fault *fault)
{
    claim->bytes += bytes;
    size_t total = atomic_fetch_add(&claim->budget->bytes, bytes) + bytes;
    return total <= (size_t)BUDGET_MIB << 20 || !claim_is_large(claim) ||
           fail(fault, MHD_HTTP_TOO_MANY_REQUESTS, "too_many_large_requests",
                "the server is busy, and its requests hold the limit of %d MiB", BUDGET_MIB);
}

bool claim_is_large(const struct claim *claim)
{
    return claim->bytes > LARGE_BYTES;
}

void claim_start_turn(struct claim *claim)
{
    while (claim_is_large(claim) && !claim->has_turn) /* a signal cuts the wait short */
        claim->has_turn = sem_wait(&claim->budget->turns) == 0;
}

void claim_end_turn(struct claim *claim)
{
    if (claim->has_turn)
        sem_post(&claim->budget->turns);
    claim->has_turn = false;
}

void claim_release(struct claim *claim)
{
    claim->budget->bytes -= claim->bytes;
    claim->bytes = 0;
}
