#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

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

bool signals_take_interrupt(void)
{
    return atomic_exchange(&has_come[SIGINT], false);
}

bool signals_take_resumption(void)
{
    return atomic_exchange(&has_come[SIGCONT], false);
}
