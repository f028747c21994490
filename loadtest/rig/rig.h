/* A rig owns the real things of one run or one test: a scratch folder, ports, processes, servers.
 *
 *     rig *r = rig_open();
 *     rig_redis *redis = rig_redis_start(r, NULL);
 *     rig_shop *shop = rig_shop_start(r, &(rig_shop_options){.instances = 3, .lock = "off"});
 *
 * Ownership: all that a rig_ call returns, texts included, lives until rig_close(), unless its
 *            comment says otherwise. Arguments are copied. NULL or zeroed options are the defaults.
 * Threads:   any thread may call, on one rig or on many. Calls that start, stop or restart one
 *            and the same thing must not overlap.
 * Errors:    a rig that cannot do as asked calls rig_fail(), so there is nothing to check.
 * Leftovers: a watcher process kills the rig's processes and removes its folder when this
 *            process ends, however it ends. */
#ifndef LOADTEST_RIG_RIG_H
#define LOADTEST_RIG_RIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rig rig;

enum {
    EXIT_COULD_NOT_TELL = 3,
    RIG_PATIENCE_MS = 30000 /* how long the rig waits for what is sure to happen */
};

/* A NULL-ended list of texts, for arguments, environments and headers. */
#define RIG_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

rig *rig_open(void);

/* Kills and frees everything. Fails if a child wrote a sanitizer report. A rig that is still open
 * at exit() is checked and cleared away then, so a test may leave this out. */
void rig_close(rig *r);

/* Prints the message on standard error and ends the program with EXIT_COULD_NOT_TELL. */
_Noreturn void rig_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The scratch folder, under $TMPDIR or /tmp, and a path in it. */
const char *rig_folder(const rig *r);
const char *rig_path(rig *r, const char *name);

/* Writes a file in the scratch folder and returns its path. */
const char *rig_write_file(rig *r, const char *name, const char *text);

/* Returns `pointer`, or fails if it is NULL: for the results of malloc() and the like. */
void *rig_need(void *pointer) __attribute__((returns_nonnull));

/* printf into a new text, and zeroed memory. */
char *rig_format(rig *r, const char *format, ...) __attribute__((format(printf, 2, 3)));
void *rig_allocate(rig *r, size_t size);

/* Has rig_close() call `undo`, last registered first. */
void rig_defer(rig *r, void (*undo)(void *), void *argument);

/* A loopback port that nobody else is given while the rig is open. It refuses connections until a
 * server binds it with SO_REUSEADDR. rig_port_near() tries `wanted` first. */
int rig_port(rig *r);
int rig_port_near(rig *r, int wanted);

#endif
