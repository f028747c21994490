#include "loadtest/rig/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loadtest/rig/internal.h"

enum {
    LONGEST_RUN_MS = 100000
};

typedef struct {
    const char *path;
    char *text; /* as last read */
} stream;

struct rig_process {
    rig *rig;
    const char *name;
    pid_t pid;
    pthread_mutex_t mutex; /* keeps the pid from being reaped, and reused, under a signal */
    int status;
    stream output, errors;
};

static const char *beside_this_program(rig *r, const char *name)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return NULL;
    /* A test program is BUILD/tests/PART/test_NAME. */
    int levels = strncmp(basename(self), "test_", 5) == 0 ? 3 : 1;
    for (char *slash; levels > 0 && (slash = strrchr(self, '/')) != NULL; levels--)
        *slash = '\0';
    const char *path = rig_format(r, "%s/%s", self, name);
    return access(path, X_OK) == 0 ? path : NULL;
}

const char *rig_program(rig *r, const char *name)
{
    if (strchr(name, '/') != NULL)
        return rig_format(r, "%s", name);
    bool ours = strncmp(name, "stocklock", 9) == 0 || strcmp(name, "lockcore") == 0;
    const char *path = ours ? beside_this_program(r, name) : NULL;
    if (path != NULL)
        return path;
    const char *folders = getenv("PATH");
    char *rest = rig_format(r, "%s", folders != NULL ? folders : "/usr/local/bin:/usr/bin:/bin");
    for (const char *folder; (folder = strsep(&rest, ":")) != NULL;) {
        path = rig_format(r, "%s/%s", *folder ? folder : ".", name);
        if (access(path, X_OK) == 0)
            return path;
    }
    rig_fail("cannot find the program %s: %s", name,
             ours ? "run make first" : "install it, or put it on PATH");
}

static bool same_variable(const char *a, const char *b)
{
    size_t length = strcspn(a, "=");
    return length == strcspn(b, "=") && strncmp(a, b, length) == 0;
}

static bool is_mentioned(const char *variable, const char *const *changes)
{
    for (; *changes != NULL; changes++)
        if (same_variable(variable, *changes))
            return true;
    return false;
}

static char **environment_with(rig *r, const char *const *changes)
{
    changes = rig_join(r, changes, NULL);
    size_t room = 1;
    for (char **variable = environ; *variable != NULL; variable++)
        room++;
    for (const char *const *change = changes; *change != NULL; change++)
        room++;
    char **result = rig_allocate(r, room * sizeof *result);
    char **end = result;
    for (char **variable = environ; *variable != NULL; variable++)
        if (strncmp(*variable, "STOCKLOCK_", 10) != 0 && strncmp(*variable, "LOCKCORE_", 9) != 0 &&
            !is_mentioned(*variable, changes))
            *end++ = *variable;
    for (; *changes != NULL; changes++)
        if (strchr(*changes, '=') != NULL && !is_mentioned(*changes, changes + 1))
            *end++ = rig_format(r, "%s", *changes);
    return result;
}

static void discard(void *argument)
{
    rig_process *process = argument;
    rig_kill(process);
    free(process->output.text);
    free(process->errors.text);
    pthread_mutex_destroy(&process->mutex);
}

static void redirect(int target, const char *path, int flags)
{
    int file = open(path, flags, 0600);
    if (file < 0 || dup2(file, target) < 0)
        _exit(126);
    if (file != target)
        close(file);
}

/* Returns twice, like fork(): the child's copy has a pid of 0. */
static rig_process *branch(rig *r, const char *name)
{
    rig_process *process = rig_allocate(r, sizeof *process);
    const char *stem = rig_unique_path(r, "process");
    *process = (rig_process){.rig = r,
                             .name = name,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .status = RIG_STILL_RUNNING,
                             .output.path = rig_format(r, "%s.out", stem),
                             .errors.path = rig_format(r, "%s.err", stem)};
    /* A signal must not reach the child while it still has this process's handlers. */
    sigset_t mask, before;
    sigfillset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, &before);
    process->pid = rig_fork_watched(r);
    if (process->pid != 0) {
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        rig_defer(r, discard, process);
        return process;
    }
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, process->output.path, O_WRONLY | O_CREAT | O_APPEND);
    redirect(STDERR_FILENO, process->errors.path, O_WRONLY | O_CREAT | O_APPEND);
    static const int inherited[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM};
    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
        signal(inherited[i], SIG_DFL);
    sigemptyset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return process;
}

rig_process *rig_spawn(rig *r, const char *const *arguments, const char *const *environment)
{
    const char *program = rig_program(r, arguments[0]);
    union {
        const char *const *texts;
        char *const *for_exec;
    } line = {rig_join(r, RIG_LIST(program), arguments + 1)};
    char **variables = environment_with(r, environment);
    rig_process *process = branch(r, program);
    if (process->pid == 0) {
        closefrom(STDERR_FILENO + 1);
        execve(program, line.for_exec, variables);
        _exit(127);
    }
    return process;
}

rig_process *rig_fork(rig *r, int (*function)(void *), void *argument)
{
    fflush(NULL);
    rig_process *process = branch(r, "a forked child");
    if (process->pid == 0) {
        int status = function(argument);
        fflush(stdout);
        _exit(status);
    }
    return process;
}

typedef struct {
    void *start;
    size_t size;
} mapping;

static void unmap(void *argument)
{
    mapping *shared = argument;
    munmap(shared->start, shared->size);
}

void *rig_shared_memory(rig *r, size_t size)
{
    mapping *shared = rig_allocate(r, sizeof *shared);
    shared->size = size;
    shared->start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared->start == MAP_FAILED)
        rig_fail("cannot map shared memory: %s", strerror(errno));
    rig_defer(r, unmap, shared);
    return shared->start;
}

pid_t rig_pid(const rig_process *process)
{
    return process->pid;
}

/* Reaps the process if it has ended. `*stopped` may be NULL. */
static int look(rig_process *process, bool *stopped)
{
    siginfo_t seen = {0};
    pthread_mutex_lock(&process->mutex);
    if (process->status == RIG_STILL_RUNNING) {
        if (waitid(P_PID, (id_t)process->pid, &seen, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0)
            rig_fail("cannot wait for %s: %s", process->name, strerror(errno));
        if (seen.si_pid != 0 && seen.si_code != CLD_STOPPED) {
            /* Until the leader is reaped, the group's number cannot be anyone else's. */
            kill(-process->pid, SIGKILL);
            rig_forget(process->rig, process->pid);
            waitpid(process->pid, NULL, 0);
            process->status = seen.si_status + (seen.si_code == CLD_EXITED ? 0 : 128);
        }
    }
    int status = process->status;
    pthread_mutex_unlock(&process->mutex);
    if (stopped != NULL)
        *stopped = seen.si_code == CLD_STOPPED;
    return status;
}

bool rig_running(rig_process *process)
{
    bool stopped;
    return look(process, &stopped) == RIG_STILL_RUNNING && !stopped;
}

void rig_signal(rig_process *process, int signal)
{
    pthread_mutex_lock(&process->mutex);
    if (process->status == RIG_STILL_RUNNING)
        kill(process->pid, signal);
    pthread_mutex_unlock(&process->mutex);
}

void rig_freeze(rig_process *process)
{
    rig_signal(process, SIGSTOP);
    RIG_AWAIT(!rig_running(process), "%s did not stop", process->name);
}

void rig_thaw(rig_process *process)
{
    rig_signal(process, SIGCONT);
}

void rig_kill(rig_process *process)
{
    rig_signal(process, SIGKILL);
    rig_wait(process);
}

int rig_wait_ms(rig_process *process, int64_t ms)
{
    int64_t deadline = clock_after_ms(ms);
    int status;
    for (int64_t nap = NS_PER_MS / 4;
         (status = look(process, NULL)) == RIG_STILL_RUNNING && clock_now() < deadline;
         nap = clock_earlier(2 * nap, 5 * NS_PER_MS))
        clock_sleep_until(clock_earlier(clock_now() + nap, deadline));
    return status;
}

int rig_wait(rig_process *process)
{
    int status = rig_wait_ms(process, LONGEST_RUN_MS);
    if (status == RIG_STILL_RUNNING)
        rig_fail("%s did not end:\n%s", process->name, rig_errors(process));
    return status;
}

int rig_terminate(rig_process *process)
{
    rig_signal(process, SIGTERM);
    rig_thaw(process);
    return rig_wait(process);
}

/* The text up to the first NUL; empty if the file is missing. The caller frees it. */
static char *read_file(const char *path)
{
    char *text = NULL;
    FILE *file = fopen(path, "re");
    bool read = file != NULL && getdelim(&text, &(size_t){0}, '\0', file) >= 0;
    if (file != NULL)
        fclose(file);
    if (read)
        return text;
    free(text);
    return rig_need(strdup(""));
}

/* An unchanged text keeps its address, so that two calls in one expression are safe. */
static const char *refresh(stream *captured)
{
    char *text = read_file(captured->path);
    if (captured->text != NULL && strcmp(text, captured->text) == 0) {
        free(text);
    } else {
        free(captured->text);
        captured->text = text;
    }
    return captured->text;
}

const char *rig_output(rig_process *process)
{
    return refresh(&process->output);
}

const char *rig_errors(rig_process *process)
{
    return refresh(&process->errors);
}

static bool holds(const stream *captured, const char *text)
{
    char *all = read_file(captured->path);
    bool found = strstr(all, text) != NULL;
    free(all);
    return found;
}

bool rig_await_text(rig_process *process, const char *text)
{
    int64_t deadline = clock_after_ms(RIG_PATIENCE_MS);
    for (;;) {
        bool last_look = look(process, NULL) != RIG_STILL_RUNNING || clock_now() > deadline;
        if (holds(&process->errors, text) || holds(&process->output, text))
            return true;
        if (last_look)
            return false;
        clock_sleep_ms(3);
    }
}

rig_result rig_run(rig *r, const char *const *arguments, const char *const *environment)
{
    rig_process *process = rig_spawn(r, arguments, environment);
    int status = rig_wait(process);
    return (rig_result){status, rig_output(process), rig_errors(process)};
}

/* Fields are numbered as in proc(5). The second, the name, may hold blanks and brackets. */
static int64_t stat_field(const char *line, int number)
{
    const char *at = strrchr(line, ')');
    for (int field = 2; field < number && at != NULL; field++)
        at = strchr(at + 1, ' ');
    return at != NULL ? strtoll(at, NULL, 10) : 0;
}

rig_usage rig_usage_of(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    char *line = read_file(path);
    rig_usage usage = {.resident_bytes = stat_field(line, 24) * sysconf(_SC_PAGESIZE),
                       .cpu_ms = (stat_field(line, 14) + stat_field(line, 15)) * 1000 /
                                 sysconf(_SC_CLK_TCK),
                       .threads = stat_field(line, 20)};
    free(line);

    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    if (descriptors == NULL)
        return usage;
    for (const struct dirent *entry; (entry = readdir(descriptors)) != NULL;)
        usage.descriptors += entry->d_name[0] != '.';
    closedir(descriptors);
    return usage;
}
