/* `lockcore run` is three processes:
 *
 *   the run ---- holds and renews the lock (tenure.c), passes signals on (job.c)
 *    |- the warden ---- kills the command's group if the run dies or freezes (warden.c)
 *    `- the command, leading a process group of its own */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "lockcore/cli/cli.h"
#include "lockcore/cli/heritage.h"
#include "lockcore/cli/job.h"
#include "lockcore/cli/tenure.h"
#include "lockcore/redis/url.h"

enum {
    DEFAULT_LEASE_MS = 10000,
    LEASE_MS_MIN = 100,
    LEASE_MS_MAX = 24 * 60 * 60 * 1000,
    /* How long the rest of the group gets to go, after a signal has ended its leader. */
    CLEAN_UP_MS = 2000,
    LINGER_POLL_MS = 10,
    SHELL_SIGNAL_BASE = 128
};

typedef struct {
    const char *url;
    const char *ca_file;
    int64_t lease_ms;
    int64_t wait_ms;
    const char *name;
    char **command;
} run_request;

/* How the run itself has to end: by `signal` unless that is 0, else with `code`. */
typedef struct {
    int code;
    int signal;
    bool whole_group;
} run_ending;

static run_request parse_request(int argc, char **argv)
{
    run_request request = {
        .url = CLI_DEFAULT_REDIS, .lease_ms = DEFAULT_LEASE_MS, .wait_ms = LOCKCORE_FOREVER};
    const flag flags[] = {cli_redis_flag(&request.url),
                          cli_ca_file_flag(&request.ca_file),
                          {.name = "lease-ms",
                           .value = "N",
                           .help = "how long the lock outlives a dead holder",
                           .number = &request.lease_ms,
                           .min = LEASE_MS_MIN,
                           .max = LEASE_MS_MAX},
                          {.name = "wait-ms",
                           .value = "N",
                           .help = "give up after this long; 0 tries once (for ever)",
                           .number = &request.wait_ms,
                           .max = INT32_MAX},
                          {0}};
    const flag_set set = {
        .command = "lockcore run",
        .operands = "NAME -- COMMAND...",
        .about = "Runs COMMAND while holding the lock NAME, with the fencing token in\n"
                 "LOCKCORE_TOKEN, and kills its process group if the lock is lost.\n"
                 "LOCKCORE_REDIS, LOCKCORE_WAIT_MS and so on stand for the options.\n"
                 "Exits as COMMAND did, or with 75 (held by another), 76 (lock lost),\n"
                 "69 (Redis unreachable), 77 (access denied), 71 (system error),\n"
                 "126 or 127 (COMMAND cannot be run or is not found), or 2 (bad usage).",
        .environment = CLI_ENVIRONMENT,
        .flags = flags};

    /* Only the words before "--" are ours. In "-- NAME -- COMMAND", a name may start with "-". */
    int split = 1;
    while (split < argc && strcmp(argv[split], "--") != 0)
        split++;
    int first = flags_parse(&set, split, argv);
    if (first == split && split + 2 < argc && strcmp(argv[split + 2], "--") == 0) {
        first = split + 1;
        split += 2;
    }
    if (split + 1 >= argc)
        flags_refuse(&set, "needs a NAME, then --, then the command");
    request.name = cli_only_name(&set, split - first, argv + first);
    request.command = argv + split + 1;
    return request;
}

static void wake_run(void *events, const char *name, uint64_t token)
{
    (void)name;
    (void)token;
    cli_events_wake(events);
}

static void await_events(cli_job *job, const cli_events *events, int64_t deadline)
{
    int number = cli_events_wait(events, deadline);
    if (number != 0)
        cli_job_take_signal(job, number);
}

/* The lock is not given up while a killed process may still be finishing a system call. */
static void kill_and_await(cli_job *job, const cli_events *events)
{
    cli_job_kill(job);
    int64_t deadline = clock_after_ms(CLEAN_UP_MS);
    while (cli_job_lingers(job) && clock_now() < deadline)
        await_events(job, events, clock_after_ms(LINGER_POLL_MS));
}

/* Returns once the command is over: true if the tenure lasted that long. */
static bool supervise(cli_job *job, cli_tenure *tenure, const cli_warden *warden,
                      const cli_events *events)
{
    int64_t clean_up_until = CLOCK_NEVER;
    while (cli_tenure_review(tenure)) {
        cli_warden_postpone(warden, tenure->stop_at);
        int64_t next_look = job->ended ? clock_after_ms(LINGER_POLL_MS) : CLOCK_NEVER;
        await_events(job, events, clock_earlier(tenure->review_at, next_look));
        if (!job->ended)
            continue;
        /* A command that exits has chosen what to leave running. One that a signal ends has not,
         * and its children must not work on without the lock. */
        if (WIFEXITED(job->status) || !cli_job_lingers(job))
            return true;
        clean_up_until = clock_earlier(clean_up_until, clock_after_ms(CLEAN_UP_MS));
        if (clock_now() >= clean_up_until) {
            kill_and_await(job, events);
            return true;
        }
    }
    kill_and_await(job, events);
    return false;
}

static run_ending ending_of(const cli_job *job)
{
    if (WIFEXITED(job->status))
        return (run_ending){.code = WEXITSTATUS(job->status)};
    int number = WTERMSIG(job->status);
    /* Ctrl-C must also reach the script that called us, as it would without the lock. */
    bool from_keyboard = job->had_terminal && (number == SIGINT || number == SIGQUIT);
    return (run_ending){.signal = number, .whole_group = from_keyboard};
}

/* Sets *kept to false if the command was cut short, or never started, for want of the lock. */
static run_ending run_command(char **command, char **environment, cli_tenure *tenure,
                              const cli_events *events, bool *kept)
{
    *kept = cli_tenure_review(tenure);
    if (!*kept)
        return (run_ending){0};
    cli_warden warden;
    if (!cli_warden_start(&warden, tenure->stop_at))
        return (run_ending){.code = cli_fail_system("start a process")};

    cli_job job;
    run_ending ending;
    if (cli_job_start(&job, command, environment, events, &warden)) {
        *kept = supervise(&job, tenure, &warden, events);
        cli_job_finish(&job);
        ending = ending_of(&job);
    } else {
        ending = (run_ending){.code = cli_fail_system("start a process")};
    }
    *kept = !cli_warden_dismiss(&warden) && *kept;
    return ending;
}

/* The command gets no login that the caller did not already put into its environment. */
static const char *url_to_pass_on(const char *given, char *buffer, size_t size)
{
    const char *inherited = getenv(CLI_ENVIRONMENT "REDIS");
    redis_url url;
    if ((inherited != NULL && strstr(inherited, given) != NULL) ||
        !redis_url_parse(given, &url, NULL) ||
        (url.login.password[0] == '\0' && url.sentinel_login.password[0] == '\0'))
        return given;
    redis_url_describe(&url, buffer, size);
    return buffer;
}

static char **environment_for(const run_request *request, uint64_t token)
{
    char url[(REDIS_MAX_SENTINELS + 2) * REDIS_ENDPOINT_TEXT_SIZE], path[PATH_MAX];
    /* A nested run may start in another folder. */
    bool found = request->ca_file != NULL && realpath(request->ca_file, path) != NULL;
    cli_heritage heritage = {request->name, token, url_to_pass_on(request->url, url, sizeof url),
                             found ? path : request->ca_file};
    return cli_heritage_pass_on(environ, &heritage);
}

static run_ending run_locked(const run_request *request, cli_tenure *tenure, cli_events *events)
{
    int refusal = cli_tenure_begin(tenure, request->wait_ms, events);
    if (refusal != 0) {
        cli_tenure_end(tenure);
        return refusal > 0 ? (run_ending){.code = refusal} : (run_ending){.signal = -refusal};
    }

    char **environment = environment_for(request, tenure->token);
    bool kept = true;
    run_ending ending = environment != NULL
                            ? run_command(request->command, environment, tenure, events, &kept)
                            : (run_ending){.code = cli_fail_system("prepare the environment")};
    cli_heritage_free(environment);
    if (cli_tenure_end(tenure) && kept)
        return ending;
    cli_complain("lost the lock '%s', or could not renew it in time; the command was ended",
                 request->name);
    return (run_ending){.code = CLI_EXIT_LOST};
}

int cli_run(int argc, char **argv)
{
    run_request request = parse_request(argc, argv);
    cli_events events;
    if (!cli_events_open(&events))
        return cli_fail_system("watch for signals");

    lockcore_options options = {.lease_ms = request.lease_ms,
                                .ca_file = request.ca_file,
                                .on_loss = wake_run,
                                .on_renewal = wake_run,
                                .context = &events};
    cli_tenure tenure = {.name = request.name, .lease_ms = request.lease_ms};
    lockcore_status status = lockcore_open(request.url, &options, &tenure.client);
    if (status != LOCKCORE_OK)
        return cli_fail(status);
    run_ending ending = run_locked(&request, &tenure, &events);
    lockcore_close(tenure.client);

    if (ending.signal == 0)
        return ending.code;
    cli_suffer_signal(ending.signal, ending.whole_group);
    /* Process 1 of a container cannot be ended by its own signal. */
    return SHELL_SIGNAL_BASE + ending.signal;
}
