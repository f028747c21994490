/* The commands of `stocklock`. Each takes its own name as argv[0], and returns the exit code. */
#ifndef LOADTEST_COMMANDS_H
#define LOADTEST_COMMANDS_H

int compare_main(int argc, char **argv);
int up_main(int argc, char **argv);
int load_main(int argc, char **argv);
int soak_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int matrix_main(int argc, char **argv);

#endif
