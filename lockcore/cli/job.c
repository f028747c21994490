#include "lockcore/cli/job.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "lockcore/cli/cli.h"

enum {
    ORPHAN_PAUSE_MS = 50
};

/* Gives the terminal to the group `to`, if `from` has it. */
static bool move_terminal(const cli_job *self, pid_t from, pid_t to)
{
    return self->terminal >= 0 && tcgetpgrp(self->terminal) == from &&
           tcsetpgrp(self->terminal, to) == 0;
}

static _Noreturn void execute(char *const *argv, char *const *environment)
{
    execvpe(argv[0], argv, environment);
    int failure = errno;
    cli_complain("cannot run '%s': %s", argv[0], strerror(failure));
    _exit(failure == ENOENT ? CLI_EXIT_NOT_FOUND : CLI_EXIT_CANNOT_RUN);
}

bool cli_job_start(cli_job *self, char *const *argv, char *const *environment,
                   const cli_events *events, const cli_warden *warden)
{
    *self = (cli_job){.terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    /* In a pipeline, the terminal may be meant for a neighbour such as a pager. */
    self->interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    /* Orphans come to us: where init does not reap them, they would seem to linger. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t run = getpid(), run_group = getpgrp();
    self->pid = fork();
    if (self->pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* in case the warden dies together with the run */
        if (!cli_warden_admit(warden) || getppid() != run)
            _exit(CLI_EXIT_LOST);
        if (self->interactive)
            move_terminal(self, run_group, getpid());
        sigprocmask(SIG_SETMASK, &events->original_mask, NULL);
        execute(argv, environment);
    }
    if (self->pid > 0)
        setpgid(self->pid, self->pid); /* whichever of the two runs first */
    return self->pid > 0;
}

/* The command was stopped by `number`. If it only wants the terminal and we have it, it gets it.
 * Otherwise the run stops too, so that the caller's shell sees a stopped job. */
static void follow_stop(cli_job *self, int number)
{
    bool wants_terminal = number != SIGTSTP;
    if (!wants_terminal || !move_terminal(self, getpgrp(), self->pid)) {
        bool had_terminal = move_terminal(self, self->pid, getpgrp());
        bool from_terminal = had_terminal || (wants_terminal && self->terminal >= 0);
        if (!cli_suffer_signal(number, from_terminal) && wants_terminal) {
            /* No shell is left to bring the job forward. The kernel hangs such jobs up, too. */
            kill(-self->pid, SIGHUP);
            clock_sleep_ms(ORPHAN_PAUSE_MS);
        }
        if (self->interactive || had_terminal)
            move_terminal(self, getpgrp(), self->pid);
    }
    kill(-self->pid, SIGCONT);
}

static void reap_children(cli_job *self)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (child != self->pid)
            continue;
        if (!WIFSTOPPED(status)) {
            self->ended = true;
            self->status = status;
        } else if (cli_is_stop_signal(WSTOPSIG(status))) {
            follow_stop(self, WSTOPSIG(status));
        }
    }
}

void cli_job_take_signal(cli_job *self, int number)
{
    bool neighbour_wants_terminal = number == SIGTTIN || number == SIGTTOU;
    if (number == SIGCHLD)
        reap_children(self);
    else if (neighbour_wants_terminal && move_terminal(self, self->pid, getpgrp()))
        kill(0, SIGCONT);
    else
        kill(-self->pid, number);
}

bool cli_job_lingers(const cli_job *self)
{
    return !self->ended || kill(-self->pid, 0) == 0;
}

void cli_job_kill(const cli_job *self)
{
    kill(-self->pid, SIGKILL);
    if (!self->ended)
        kill(self->pid, SIGKILL); /* it may have moved to another group */
}

void cli_job_finish(cli_job *self)
{
    self->had_terminal = move_terminal(self, self->pid, getpgrp());
    if (self->terminal >= 0)
        close(self->terminal);
}
