#pragma once

#include <pthread.h>
#include <signal.h>

/* As pthread_create. The thread has every signal blocked, so that the program's handlers run on its own threads. */
static inline int thread_create(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}
