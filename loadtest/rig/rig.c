#include "loadtest/rig/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "loadtest/rig/internal.h"

typedef struct undo_step {
    void (*undo)(void *);
    void *argument;
    struct undo_step *next;
} undo_step;

struct rig {
    char *folder;
    pid_t owner, watcher;
    int to_watcher;
    undo_step *steps;
    _Atomic int paths;
    rig *next;
};

/* Guards the list of open rigs and their undo steps, and is held across fork(). */
static pthread_mutex_t rigs_mutex = PTHREAD_MUTEX_INITIALIZER;
static rig *open_rigs;

/* The watcher has a session of its own, so that it outlives whatever ends this process. It is told
 * of process groups as they come and go, and acts when its input ends. A parent-death signal would
 * not do: that follows the forking thread, and removes no files. */
static const char watcher_script[] =
    "groups=' '\n"
    "while read -r change group; do\n"
    "  case $change$groups in\n"
    "  +*) groups=\"$groups$group \" ;;\n"
    "  *\" $group \"*) groups=\"${groups%% $group *} ${groups#* $group }\" ;;\n"
    "  esac\n"
    "done\n"
    "for group in $groups; do kill -KILL \"-$group\" 2>/dev/null; done\n"
    "trap '' PIPE\n"
    "grep -ahsE -A 80 '(ERROR|WARNING): [A-Za-z]+Sanitizer|: runtime error: ' \"$1\"/*.err >&2\n"
    "found=$?\n"
    "rm -rf \"$1\" 2>/dev/null || { sleep 1; rm -rf \"$1\"; }\n"
    "[ $found != 0 ]\n";

void rig_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    flockfile(stderr);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    /* Not exit(): other threads may be using their rigs. The watchers clear up. */
    _exit(EXIT_COULD_NOT_TELL);
}

void *rig_need(void *pointer)
{
    if (pointer == NULL)
        rig_fail("out of memory");
    return pointer;
}

static void start_watcher(rig *r)
{
    int ends[2];
    pthread_mutex_lock(&rigs_mutex);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        rig_fail("cannot make a socket pair: %s", strerror(errno));
    r->to_watcher = ends[0];
    LL_PREPEND(open_rigs, r);
    pthread_mutex_unlock(&rigs_mutex);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *arguments[] = {(char[]){"sh"},
                         (char[]){"-c"},
                         rig_format(r, "%s", watcher_script),
                         (char[]){"stocklock-watcher"},
                         r->folder,
                         NULL};
    int error = posix_spawn(&r->watcher, "/bin/sh", &files, &attributes, arguments, environ);
    if (error != 0)
        rig_fail("cannot start /bin/sh: %s", strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
}

static void close_own_rigs(void)
{
    for (;;) {
        rig *r;
        pthread_mutex_lock(&rigs_mutex);
        LL_SEARCH_SCALAR(open_rigs, r, owner, getpid());
        pthread_mutex_unlock(&rigs_mutex);
        if (r == NULL)
            return;
        rig_close(r);
    }
}

static void close_rigs_at_exit(void)
{
    atexit(close_own_rigs);
}

rig *rig_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, close_rigs_at_exit);

    rig *r = rig_need(calloc(1, sizeof *r));
    r->owner = getpid();
    const char *parent = getenv("TMPDIR");
    r->folder = rig_format(r, "%s/stocklock-XXXXXX", parent && *parent ? parent : "/tmp");

    /* Ctrl-C must not come between the folder and its watcher. */
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    if (mkdtemp(r->folder) == NULL)
        rig_fail("cannot make the folder %s: %s", r->folder, strerror(errno));
    start_watcher(r);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return r;
}

void rig_close(rig *r)
{
    if (r == NULL)
        return;
    while (r->steps != NULL) {
        undo_step *step = r->steps;
        r->steps = step->next;
        step->undo(step->argument);
        free(step);
    }
    /* close() would not end the watcher's input while some forked child has a copy. */
    shutdown(r->to_watcher, SHUT_WR);
    int status = 0;
    while (waitpid(r->watcher, &status, 0) < 0 && errno == EINTR) {
    }
    pthread_mutex_lock(&rigs_mutex);
    LL_DELETE(open_rigs, r);
    pthread_mutex_unlock(&rigs_mutex);
    close(r->to_watcher);
    free(r);
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
        rig_fail("a child process wrote the sanitizer report above");
}

/* Safe between fork() and exec(), where printf is not. */
static void tell_watcher(const rig *r, char change, pid_t group)
{
    char line[16];
    char *start = line + sizeof line;
    *--start = '\n';
    for (; group > 0; group /= 10)
        *--start = (char)('0' + group % 10);
    *--start = ' ';
    *--start = change;
    send(r->to_watcher, start, (size_t)(line + sizeof line - start), MSG_NOSIGNAL);
}

pid_t rig_fork_watched(rig *r)
{
    pthread_mutex_lock(&rigs_mutex);
    pid_t pid = fork();
    if (pid < 0)
        rig_fail("cannot start a process: %s", strerror(errno));
    setpgid(pid, pid);
    if (pid == 0) {
        /* The child reports itself, so there is no moment at which it could be orphaned unknown. */
        tell_watcher(r, '+', getpid());
        for (rig *open = open_rigs; open != NULL; open = open->next) {
            close(open->to_watcher);
            open->to_watcher = -1;
        }
    }
    pthread_mutex_unlock(&rigs_mutex);
    return pid;
}

void rig_forget(rig *r, pid_t group)
{
    tell_watcher(r, '-', group);
}

void rig_defer(rig *r, void (*undo)(void *), void *argument)
{
    undo_step *step = rig_need(malloc(sizeof *step));
    pthread_mutex_lock(&rigs_mutex);
    *step = (undo_step){undo, argument, r->steps};
    r->steps = step;
    pthread_mutex_unlock(&rigs_mutex);
}

void *rig_allocate(rig *r, size_t size)
{
    void *memory = rig_need(calloc(1, size > 0 ? size : 1));
    rig_defer(r, free, memory);
    return memory;
}

char *rig_format(rig *r, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        rig_fail("out of memory");
    va_end(arguments);
    rig_defer(r, free, text);
    return text;
}

static size_t list_length(const char *const *list)
{
    size_t length = 0;
    while (list != NULL && list[length] != NULL)
        length++;
    return length;
}

const char *const *rig_join(rig *r, const char *const *first, const char *const *second)
{
    size_t split = list_length(first);
    size_t total = split + list_length(second);
    const char **joined = rig_allocate(r, (total + 1) * sizeof *joined);
    for (size_t i = 0; i < total; i++)
        joined[i] = rig_format(r, "%s", i < split ? first[i] : second[i - split]);
    return joined;
}

const char *rig_folder(const rig *r)
{
    return r->folder;
}

const char *rig_path(rig *r, const char *name)
{
    return rig_format(r, "%s/%s", r->folder, name);
}

const char *rig_unique_path(rig *r, const char *stem)
{
    return rig_format(r, "%s/%s-%d", r->folder, stem, ++r->paths);
}

const char *rig_write_file(rig *r, const char *name, const char *text)
{
    const char *path = rig_path(r, name);
    FILE *file = fopen(path, "we");
    if (file == NULL || fputs(text, file) < 0 || fclose(file) != 0)
        rig_fail("cannot write %s: %s", path, strerror(errno));
    return path;
}
