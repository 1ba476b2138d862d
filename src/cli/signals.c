#include "signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

static atomic_bool has_come[NSIG];

static void note(int number)
{
    has_come[number] = true;
}

void signals_catch(void)
{
    struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
    sigaction(SIGWINCH, &action, NULL);
}

static void note_stop(int number)
{
    static atomic_bool is_stopping;
    if (atomic_exchange(&is_stopping, true))
        _exit(128 + number); /* as a shell reports it; the signal itself would not end a container's first process */
    note(SIGINT);
}

void signals_catch_one_stop(void)
{
    struct sigaction action = {.sa_handler = note_stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Signals are held back from the check until the wait, or one that came between them would wake nothing. */
bool signals_wait_for_input(int file)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct pollfd input = {.fd = file, .events = POLLIN};
    bool can_read = !has_come[SIGINT] && !has_come[SIGCONT] && (ppoll(&input, 1, NULL, &before) > 0 || errno != EINTR);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return can_read;
}

bool signals_take_interrupt(void)
{
    return atomic_exchange(&has_come[SIGINT], false);
}

bool signals_take_resumption(void)
{
    return atomic_exchange(&has_come[SIGCONT], false);
}
