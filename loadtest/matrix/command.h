/* stocklock matrix. One cell goes: scenarios.c (steps) -> director.c (real processes) -> evidence
 * -> judge.c -> story.c -> terminal.c, json.c, html.c. */
#ifndef LOADTEST_MATRIX_COMMAND_H
#define LOADTEST_MATRIX_COMMAND_H

/* Returns the exit code. */
int matrix_command(int argc, char **argv);

#endif
