#include "loadtest/bench/cpu.h"

#include <math.h>
#include <time.h>

#include "common/clock.h"

static double nanoseconds_used(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return NAN;
    return (double)(used.tv_sec * NS_PER_S + used.tv_nsec);
}

double bench_cpu_percent_over(pid_t pid, int64_t ms)
{
    int64_t started = clock_now();
    double before = nanoseconds_used(pid);
    clock_sleep_ms(ms);
    return 100 * (nanoseconds_used(pid) - before) / (double)(clock_now() - started);
}
