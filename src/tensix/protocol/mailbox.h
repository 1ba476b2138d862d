/* The words through which host, cores and processors signal each other. Each has one writer at a time. */
#pragma once

#include "tensix/protocol/layout.h"

/* What the reader hands the other four processors of its core. */
struct job {
    uint32_t index;               /* of the descriptor in the queue */
    uint32_t first_strip, strips; /* the rows to work on; no strips if the descriptor is to be skipped */
    uint32_t quads;               /* how many of those strips' quads hold rows */
};

/* Each descriptor's last run, in cycles. The writer and the unpack processor each fill in their own line. */
struct job_times {
    _Alignas(16) uint32_t start;
    uint32_t end;
    _Alignas(16) uint32_t waited[RING_COUNT]; /* for the reader */
};

struct refusal_report {
    uint32_t refusal, index;
};

enum { DOORBELL_RUNG = 1 << 30 };

/* What crosses the NoC stands alone in its 16 bytes: that is the unit of atomics and of alignment. */
struct mailbox {
    _Alignas(16) uint32_t doorbell; /* hub: DOORBELL_RUNG | the size of the step record */
    _Alignas(16) uint32_t arrivals; /* hub: cores that have finished a phase, ever */
    _Alignas(16) uint32_t released; /* phases that the hub has ended, ever */
    _Alignas(16) uint32_t atomic_result;
    _Alignas(16) struct refusal_report report;
    _Alignas(16) struct job job;
    uint32_t jobs_posted;
    uint32_t jobs_done[PROCESSOR_COUNT];             /* starting up counts as the first job */
    uint32_t pushed[RING_COUNT], popped[RING_COUNT]; /* pages, ever */
};

_Static_assert(L1_MAILBOX + sizeof(struct mailbox) <= L1_ZEROS, "the mailbox outgrew its place in L1");

/* The start of the host's pinned memory. The step record follows at HOST_RECORD, then the logits. */
struct host_mailbox {
    _Alignas(16) uint32_t released; /* the hub's count, sent when a step ends */
    struct {
        _Alignas(16) struct refusal_report first; /* this core's first refusal in the step */
    } cores[MAX_CORES];
};

enum { HOST_RECORD = 4096 };

_Static_assert(sizeof(struct host_mailbox) <= HOST_RECORD, "the host's mailbox outgrew its place");
