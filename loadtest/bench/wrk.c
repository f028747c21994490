#include "loadtest/bench/wrk.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

extern const char embedded_loadtest_bench_frame_lua[];

bench_wrk bench_wrk_start(rig_shop *shop, const bench_load *load)
{
    static int scripts_written;
    rig *r = shop->rig;
    int threads = load->connections < shop->count ? load->connections : shop->count;
    const char *ports = "BENCH_PORTS=";
    for (int i = 0; i < threads; i++)
        ports = rig_format(r, "%s%d ", ports, shop->instances[i]->port);
    const char *script =
        rig_write_file(r, rig_format(r, "load-%d.lua", scripts_written++),
                       rig_format(r, "%s\n%s", load->script, embedded_loadtest_bench_frame_lua));

    /* wrk leaves replies that come after --timeout out of its percentiles. */
    const char *const *command =
        RIG_LIST("wrk", "--threads", rig_format(r, "%d", threads), "--connections",
                 rig_format(r, "%d", load->connections), "--duration",
                 rig_format(r, "%" PRId64, load->seconds), "--timeout", "30", "--script", script,
                 shop->instances[0]->url, "--", load->arguments[0], load->arguments[1],
                 load->arguments[2], load->arguments[3]);
    return (bench_wrk){*load, rig_spawn(r, command, RIG_LIST(ports)), threads};
}

void bench_wrk_interrupt(const bench_wrk *self)
{
    rig_signal(self->process, SIGINT);
}

/* wrk sleeps out its duration even when all its threads have stopped. */
static void end_with_the_job(const bench_wrk *self)
{
    for (int thread = 0; thread < self->threads; thread++) {
        char finished[32];
        snprintf(finished, sizeof finished, "finished %d\n", thread);
        while (!rig_await_text(self->process, finished))
            if (!rig_running(self->process))
                rig_fail("wrk did not finish its '%s' job:\n%s%s", self->load.arguments[0],
                         rig_output(self->process), rig_errors(self->process));
    }
    bench_wrk_interrupt(self);
}

bench_answers bench_wrk_finish(const bench_wrk *self)
{
    static const char marker[] = "\nreport ";
    if (self->load.job_size > 0)
        end_with_the_job(self);
    int status = rig_wait_ms(self->process, self->load.seconds * 1000 + RIG_PATIENCE_MS);
    const char *output = rig_output(self->process), *line = strstr(output, marker);
    cJSON *report = status == 0 && line != NULL ? rig_json_parse(line + strlen(marker)) : NULL;
    if (report == NULL)
        rig_fail("wrk failed:\n%s%s", output, rig_errors(self->process));

    /* A job's count leaves out the requests that keep idle connections busy at its end. */
    int64_t answered =
        self->load.job_size > 0 ? self->load.job_size : rig_json_number(report, "answered");
    bench_answers answers = {.answered = answered,
                             .refused = rig_json_number(report, "refused"),
                             .failed = rig_json_number(report, "failed"),
                             .per_second = (double)answered * 1e6 /
                                           (double)rig_json_number(report, "duration_us"),
                             .p99_ms = (double)rig_json_number(report, "p99_us") / 1000,
                             .longest_ms = (double)rig_json_number(report, "longest_us") / 1000,
                             .saw_unbalanced_audit = strstr(output, "unbalanced") != NULL};
    cJSON_Delete(report);
    return answers;
}

bench_answers bench_wrk_run(rig_shop *shop, const bench_load *load)
{
    bench_wrk running = bench_wrk_start(shop, load);
    return bench_wrk_finish(&running);
}
