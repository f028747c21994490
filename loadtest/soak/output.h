/* A finished soak, for people and for programs. */
#ifndef LOADTEST_SOAK_OUTPUT_H
#define LOADTEST_SOAK_OUTPUT_H

#include "loadtest/soak/soak.h"

/* The command that plays the same faults again. */
cause soak_command_line(const soak_plan *plan);

/* A sentence on whether a survivor's memory and descriptors stayed flat. */
cause soak_describe_usage(const soak_record *record, int survivor);

/* The faults by kind, the figures and the verdict. */
void soak_print_summary(FILE *out, const soak_record *record);

/* The caller owns the object. */
cJSON *soak_as_json(const soak_record *record);

/* One self-contained HTML page. */
bool soak_write_report(const char *path, const soak_record *record, cause *why);

/* Writes the history, the stored orders, the result and the instances' logs into a new folder under
 * $TMPDIR or /tmp. Returns its path, which lives as long as the arena; NULL on failure. */
const char *soak_keep(const soak_record *record, arena *shop, cause *why);

#endif
