#include "lockcore/cli/events.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"

static const int passed_on[] = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU};

bool cli_events_open(cli_events *self)
{
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++) {
        /* What the caller ignores, as nohup does, stays ignored here and in the command. */
        struct sigaction current;
        if (sigaction(passed_on[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaddset(&watched, passed_on[i]);
    }
    /* An ignored SIGCHLD would throw the command's exit code away. */
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&watched, SIGCHLD);

    sigset_t blocked = watched;
    sigaddset(&blocked, SIGCONT); /* left pending, as proof of a stop */
    sigaddset(&blocked, SIGPIPE); /* a closed standard error must not cost the release */
    pthread_sigmask(SIG_BLOCK, &blocked, &self->original_mask);
    self->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    self->wakes = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return self->signals >= 0 && self->wakes >= 0;
}

void cli_events_wake(void *events)
{
    eventfd_write(((const cli_events *)events)->wakes, 1);
}

int cli_events_wait(const cli_events *self, int64_t deadline)
{
    struct pollfd sources[] = {{.fd = self->signals, .events = POLLIN},
                               {.fd = self->wakes, .events = POLLIN}};
    poll(sources, 2, clock_ms_until(deadline));
    eventfd_t wakes;
    eventfd_read(self->wakes, &wakes);
    struct signalfd_siginfo arrived;
    return read(self->signals, &arrived, sizeof arrived) > 0 ? (int)arrived.ssi_signo : 0;
}

bool cli_is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

bool cli_suffer_signal(int number, bool whole_group)
{
    if (!cli_is_stop_signal(number))
        prctl(PR_SET_DUMPABLE, 0); /* ours would overwrite the command's core file */
    sigset_t only, before, pending;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    kill(whole_group ? 0 : getpid(), number);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* Sending a stop signal discards any earlier SIGCONT. */
    sigpending(&pending);
    return sigismember(&pending, SIGCONT) == 1;
}
