/* What the rig's own files share. */
#ifndef LOADTEST_RIG_INTERNAL_H
#define LOADTEST_RIG_INTERNAL_H

#include <netinet/in.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/clock.h"
#include "loadtest/rig/redis.h"

/* The user that the rig, replicas and sentinels log in as, whatever is asked of the default one. */
#define RIG_REDIS_USER "rig"
#define RIG_REDIS_PASSWORD "loopback-only"

/* Polls until `condition` holds; the rest is the message for rig_fail() if it never does. */
#define RIG_AWAIT(condition, ...)                                                                  \
    do {                                                                                           \
        int64_t give_up_at = clock_after_ms(RIG_PATIENCE_MS);                                      \
        while (!(condition)) {                                                                     \
            if (clock_now() > give_up_at)                                                          \
                rig_fail(__VA_ARGS__);                                                             \
            clock_sleep_ms(5);                                                                     \
        }                                                                                          \
    } while (0)

/* A new NULL-ended list with copies of the texts of both; either may be NULL. */
const char *const *rig_join(rig *r, const char *const *first, const char *const *second);

/* A path in the scratch folder that no other call returns. */
const char *rig_unique_path(rig *r, const char *stem);

struct sockaddr_in rig_loopback(int port);

/* fork() for a child that leads a new process group, which the watcher knows of until it is told
 * to forget it. */
pid_t rig_fork_watched(rig *r);
void rig_forget(rig *r, pid_t group);

/* A private CA in `folder` (ca.crt), and server.crt and server.key signed by it for `names`. */
void rig_make_certificates(rig *r, const char *folder, const char *names);

struct rig_redis {
    rig *rig;
    const char *url, *folder, *ca_file;
    const char *const *command_line;
    int port, tls_port;
    bool sentinel;
    rig_process *_Atomic process;
};

#endif
