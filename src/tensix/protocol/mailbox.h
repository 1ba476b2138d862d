/* The words through which host, cores and processors signal each other. Each has one writer at a time. */
#pragma once

#include "tensix/protocol/layout.h"

/* What the mover hands the compute processors of its core. */
struct job {
    uint16_t index; /* of the descriptor in the mode's queue */
    uint8_t mode;
    bool restarts;   /* the step starts with empty rings */
    uint32_t strips; /* the team's; none if the descriptor is to be skipped */
    uint32_t quads;  /* how many of their quads may hold rows */
    uint32_t rows;   /* in all teams */
};

/* Each descriptor's last run, in cycles. The mover and the unpack processor each fill in their own line. */
struct job_times {
    _Alignas(16) uint32_t posted;
    uint32_t start, end;
    _Alignas(16) uint32_t waited_for_weights;
    uint32_t waited_for_tiles, waited_for_bulk;
};

enum { RECORD_INDEX = UINT16_MAX }; /* in place of a descriptor's, for the step record */

struct refusal_report {
    uint32_t refusal, index;
};

/* What a core tells the others in its column, in a wide step. */
struct column_news {
    _Alignas(16) uint32_t popped[EXPANDERS]; /* of its expanded rings */
    uint32_t has_abandoned;                  /* it skips the rest of the step */
};

enum { DOORBELL_RUNG = 1 << 30 };

/* Sixteen bytes are the NoC's unit of atomics and of alignment. */
struct mailbox {
    _Alignas(16) uint32_t doorbell; /* hub: DOORBELL_RUNG | the size of the step record */
    _Alignas(16) uint32_t arrivals; /* hub: cores that have finished a phase, ever */
    _Alignas(16) uint32_t released; /* phases that the hub has ended, ever */
    _Alignas(16) uint32_t cleared;  /* bottom expanders: the same, once the hub's multicast has left the NoC */
    _Alignas(16) uint32_t atomic_result;
    _Alignas(16) struct refusal_report report;
    _Alignas(16) struct job job;
    uint32_t jobs_posted;
    uint32_t jobs_done[PROCESSOR_FETCHER];              /* starting up counts as the first job */
    uint32_t routes_done;                               /* since the restart */
    uint32_t restarts_asked, restarts_done, mode_asked; /* of the fetcher */
    _Alignas(16) uint32_t accepted;                     /* descriptors since the restart */
    uint32_t verdict;                                   /* on the next, if it is a refusal */
    _Alignas(16) struct {
        uint32_t pushed, popped; /* bytes since the restart, skipped ends included */
    } rings[RING_COUNT];
    struct column_news news[CORE_ROWS]; /* by team */
};

_Static_assert(L1_MAILBOX + sizeof(struct mailbox) <= L1_CONSTANTS, "the mailbox outgrew its place in L1");

/* The start of the host's pinned memory. The step record follows at HOST_RECORD, then the results. */
struct host_mailbox {
    _Alignas(16) uint32_t released; /* the hub's count, sent when a step ends */
    struct {
        _Alignas(16) struct refusal_report first; /* this core's first refusal in the step */
    } cores[MAX_CORES];
};

enum { HOST_RECORD = 4096 };

_Static_assert(sizeof(struct host_mailbox) <= HOST_RECORD, "the host's mailbox outgrew its place");
