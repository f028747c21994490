/* Processor time, more finely than the ticks of /proc. */
#ifndef LOADTEST_BENCH_CPU_H
#define LOADTEST_BENCH_CPU_H

#include <stdint.h>
#include <sys/types.h>

/* Sleeps for `ms`, and returns how much of one core the process used meanwhile. NAN if it is gone.
 */
double bench_cpu_percent_over(pid_t pid, int64_t ms);

#endif
