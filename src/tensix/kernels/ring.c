#include "tensix/kernels/ring.h"

#include "tensix/kernels/job.h"

static struct {
    uint32_t page;   /* where this end stands */
    uint32_t passed; /* pages taken or popped, ever */
    uint32_t waited; /* cycles, in this job */
} ends[RING_COUNT];

static uint32_t address_of_end(enum ring_id ring)
{
    return core->rings[ring].address + ends[ring].page * core->rings[ring].page_bytes;
}

/* Descriptors are checked so that no block steps over the ring's end. */
static void advance(enum ring_id ring, uint32_t pages)
{
    ends[ring].passed += pages;
    ends[ring].page += pages;
    if (ends[ring].page == core->rings[ring].pages)
        ends[ring].page = 0;
}

bool ring_has_room(enum ring_id ring, uint32_t pages)
{
    return ends[ring].passed + pages - mailbox->popped[ring] <= core->rings[ring].pages;
}

uint32_t ring_take_room(enum ring_id ring, uint32_t pages)
{
    uint32_t address = address_of_end(ring);
    advance(ring, pages);
    return address;
}

void ring_push(enum ring_id ring, uint32_t pages)
{
    fence();
    mailbox->pushed[ring] += pages;
}

uint32_t ring_front(enum ring_id ring, uint32_t pages)
{
    uint32_t start = cycles_now();
    WAIT_UNTIL(mailbox->pushed[ring] - ends[ring].passed >= pages);
    ends[ring].waited += cycles_now() - start;
    return address_of_end(ring);
}

void ring_pop(enum ring_id ring, uint32_t pages)
{
    advance(ring, pages);
    mailbox->popped[ring] = ends[ring].passed;
}

void ring_log_waits(void)
{
    for (enum ring_id ring = 0; ring < RING_COUNT; ring++) {
        job_times()->waited[ring] = ends[ring].waited;
        ends[ring].waited = 0;
    }
}
