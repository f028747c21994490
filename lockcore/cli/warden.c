#include "lockcore/cli/warden.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

struct cli_warden_watch {
    _Atomic int64_t stop_at;
    _Atomic pid_t group; /* 0 while there is none to kill */
    atomic_bool struck;
};

/* Forked from a process with threads, so it makes system calls only. */
static _Noreturn void keep_watch(struct cli_warden_watch *watch, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* Under another name it survives `killall -9 lockcore`, which is when it is needed. */
    prctl(PR_SET_NAME, "lock-warden");

    struct pollfd run = {.fd = lifeline};
    while (poll(&run, 1, clock_ms_until(watch->stop_at)) <= 0) {
        if (clock_now() >= watch->stop_at) {
            watch->struck = true;
            break;
        }
    }
    pid_t group = watch->group;
    if (group != 0)
        kill(-group, SIGKILL);
    _exit(0);
}

bool cli_warden_start(cli_warden *self, int64_t stop_at)
{
    int ends[2];
    self->shared =
        mmap(NULL, sizeof *self->shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self->shared == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    self->shared->stop_at = stop_at;
    self->lifeline = ends[1];
    self->pid = fork();
    if (self->pid == 0) {
        close(ends[1]);
        keep_watch(self->shared, ends[0]);
    }
    close(ends[0]);
    return self->pid > 0 && setpgid(self->pid, self->pid) == 0;
}

/* No group is missed. The caller keeps the lifeline open until its exec; and since each side
 * writes before it reads, a warden that strikes now either sees the group or is seen. */
bool cli_warden_admit(const cli_warden *self)
{
    self->shared->group = getpid();
    return !self->shared->struck;
}

void cli_warden_postpone(const cli_warden *self, int64_t stop_at)
{
    self->shared->stop_at = stop_at;
}

bool cli_warden_dismiss(cli_warden *self)
{
    self->shared->group = 0;
    close(self->lifeline);
    waitpid(self->pid, NULL, 0);
    bool struck = self->shared->struck;
    munmap(self->shared, sizeof *self->shared);
    return struck;
}
