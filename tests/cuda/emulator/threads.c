#include "cuda/emulator/threads.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 32 << 10, N_WARPS = EMULATED_BLOCKS * WARPS, MOST_COPIES = 32, MOST_IDLE_TURNS = 100000 };
enum { GUARD_BYTES = 16 << 10 };
enum { FOR_BLOCK = -1, FOR_GOOD = -2 };

struct lane {
    struct emulated_thread thread;
    struct warp *warp;
    jmp_buf place;
    struct copy {
        void *to;
        const void *from;
        uint32_t group;
    } copies[MOST_COPIES];
    uint32_t n_copies, n_groups;
    _Alignas(16) char stack[STACK_BYTES];
};

static struct warp {
    struct lane lanes[LANES];
    struct meeting meetings[2]; /* early lanes fill the next while late ones still read the last */
    uint32_t n_meetings, arrived, order;
    int purpose;
    enum { READY, WAITING, DONE } state;
} warps[N_WARPS];

static _Alignas(16) uint8_t shared[EMULATED_BLOCKS][MOST_SHARED_BYTES + GUARD_BYTES], untouched[GUARD_BYTES];
static jmp_buf scheduler;
static void (*running_kernel)(const struct pass *pass);
static const struct pass *running_pass;
struct emulated_thread *current_thread;

static _Noreturn void fault(const char *what)
{
    fprintf(stderr, "emulated GPU: %s\n", what);
    abort();
}

static struct lane *current_lane(void)
{
    return (struct lane *)current_thread;
}

static _Noreturn void resume(struct warp *warp)
{
    current_thread = &warp->lanes[warp->arrived ^ warp->order].thread;
    _longjmp(current_lane()->place, 1);
}

struct meeting *next_meeting(void)
{
    return &current_lane()->warp->meetings[current_lane()->warp->n_meetings % 2];
}

void meet_warp(int purpose)
{
    struct warp *warp = current_lane()->warp;
    if (warp->arrived > 0 && purpose != warp->purpose)
        fault("a warp's lanes have gone different ways");
    warp->purpose = purpose;
    if (_setjmp(current_lane()->place))
        return;
    warp->arrived = (warp->arrived + 1) % LANES;
    warp->n_meetings += warp->arrived == 0;
    if (warp->arrived > 0 || purpose >= 0)
        resume(warp);
    warp->state = purpose == FOR_BLOCK ? WAITING : DONE;
    _longjmp(scheduler, 1);
}

void meet_block(void)
{
    meet_warp(FOR_BLOCK);
}

void let_others_run(void)
{
    if (!_setjmp(current_lane()->place))
        _longjmp(scheduler, 1);
}

/* Only a lane's stack is made with ucontext, whose every switch is a system call. */
static void live(void)
{
    let_others_run();
    for (;;) {
        running_kernel(running_pass);
        meet_warp(FOR_GOOD);
    }
}

static void create_lane(struct warp *warp, uint32_t index)
{
    struct lane *lane = &warp->lanes[index];
    uint32_t number = warp - warps;
    lane->thread = (struct emulated_thread){number % WARPS * LANES + index, number / WARPS, shared[number / WARPS]};
    lane->warp = warp;
    current_thread = &lane->thread;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = lane->stack, .ss_size = sizeof lane->stack};
    makecontext(&context, live, 0);
    if (!_setjmp(scheduler))
        setcontext(&context);
}

static void take_turn(struct warp *warp)
{
    if (!_setjmp(scheduler))
        resume(warp);
}

static void release_block(struct warp *block)
{
    for (uint32_t i = 0; i < WARPS; i++)
        if (block[i].state != WAITING)
            return;
    for (uint32_t i = 0; i < WARPS; i++)
        block[i].state = READY;
}

void run_grid(void (*kernel)(const struct pass *pass), const struct pass *pass)
{
    static unsigned seed = 1;
    for (uint32_t i = 0; !running_kernel && i < N_WARPS * LANES; i++)
        create_lane(&warps[i / LANES], i % LANES);
    running_kernel = kernel, running_pass = pass;
    memset(shared, 0xff, sizeof shared);
    memset(untouched, 0xff, sizeof untouched);
    for (struct warp *warp = warps; warp < warps + N_WARPS; warp++)
        warp->state = READY, warp->order = rand_r(&seed) % 2 * (LANES - 1);

    /* One block at a time gets far ahead of the others. */
    for (uint32_t done = 0, idle = 0, block = 0; done < N_WARPS; idle++) {
        if (idle > MOST_IDLE_TURNS)
            fault("no thread can go on");
        block = rand_r(&seed) % 64 ? block : (uint32_t)rand_r(&seed) % EMULATED_BLOCKS;
        struct warp *warp = &warps[block * WARPS + rand_r(&seed) % WARPS];
        if (warp->state != READY)
            continue;
        take_turn(warp);
        idle = warp->state == READY ? idle : 0;
        done += warp->state == DONE;
        release_block(&warps[block * WARPS]);
    }
    for (uint32_t block = 0; block < EMULATED_BLOCKS; block++)
        if (memcmp(shared[block] + pass->shared_bytes, untouched, sizeof untouched) != 0)
            fault("a write past the end of shared memory");
}

void queue_copy(void *to, const void *from)
{
    struct lane *lane = current_lane();
    if (lane->n_copies == MOST_COPIES || ((uintptr_t)to | (uintptr_t)from) % 16 != 0)
        fault("a misaligned copy, or too many under way");
    lane->copies[lane->n_copies++] = (struct copy){to, from, lane->n_groups};
    memset(to, 0xff, 16); /* it may also land at once */
}

void close_copy_group(void)
{
    current_lane()->n_groups++;
}

void land_all_but_last_group(void)
{
    struct lane *lane = current_lane();
    uint32_t kept = 0;
    for (const struct copy *copy = lane->copies; copy < lane->copies + lane->n_copies; copy++)
        if (copy->group + 1 < lane->n_groups)
            memcpy(copy->to, copy->from, 16);
        else
            lane->copies[kept++] = *copy;
    lane->n_copies = kept;
}
