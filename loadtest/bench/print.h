/* The results of `stocklock bench`, on standard output. */
#ifndef LOADTEST_BENCH_PRINT_H
#define LOADTEST_BENCH_PRINT_H

#include "loadtest/bench/judge.h"
#include "loadtest/bench/machine.h"
#include "loadtest/bench/settings.h"

void bench_print_tables(const bench_plan *plan, const bench_settings *settings,
                        const bench_machine *machine);
void bench_print_json(const bench_plan *plan, const bench_settings *settings,
                      const bench_machine *machine);

/* The names that --only takes. */
void bench_print_rows(const bench_plan *plan);

/* One run's figures, as a line of progress on standard error. */
void bench_print_progress(const bench_series *series, const bench_settings *settings);

#endif
