/* Threads of the library, which must never take a signal meant for the program. */
#ifndef LOCKCORE_REDIS_THREAD_H
#define LOCKCORE_REDIS_THREAD_H

#include <pthread.h>
#include <signal.h>

/* pthread_create, with every signal blocked in the new thread. */
static inline int redis_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

#endif
