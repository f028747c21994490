/* Starting and stopping Redis servers. */
#include "loadtest/rig/redis.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loadtest/rig/internal.h"

static rig_redis *prepare(rig *r, int port)
{
    rig_redis *redis = rig_allocate(r, sizeof *redis);
    redis->rig = r;
    redis->port = port;
    redis->url = rig_format(r, "redis://127.0.0.1:%d", port);
    redis->folder = rig_unique_path(r, "redis");
    if (mkdir(redis->folder, 0700) != 0)
        rig_fail("cannot make %s: %s", redis->folder, strerror(errno));
    return redis;
}

static void add(rig_redis *redis, const char *const *arguments)
{
    redis->command_line = rig_join(redis->rig, redis->command_line, arguments);
}

static const char *in_folder(const rig_redis *redis, const char *name)
{
    return rig_format(redis->rig, "%s/%s", redis->folder, name);
}

static bool answers(rig_redis *redis)
{
    if (rig_wait_ms(redis->process, 0) != RIG_STILL_RUNNING)
        rig_fail("redis-server did not start:\n%s%s", rig_output(redis->process),
                 rig_errors(redis->process));
    const char *reply = rig_redis_text(redis, "PING");
    return strcmp(reply, "PONG") == 0 || strncmp(reply, "-MASTERDOWN", 11) == 0;
}

static void launch(rig_redis *redis)
{
    redis->process = rig_spawn(redis->rig, redis->command_line, NULL);
    RIG_AWAIT(answers(redis), "redis-server does not answer:\n%s", rig_output(redis->process));
}

static void add_tls(rig_redis *redis, const char *names)
{
    rig *r = redis->rig;
    rig_make_certificates(r, redis->folder, names ? names : "DNS:localhost,IP:127.0.0.1");
    redis->ca_file = in_folder(redis, "ca.crt");
    redis->tls_port = rig_port(r);
    redis->url = rig_format(r, "rediss://localhost:%d", redis->tls_port);
    add(redis,
        RIG_LIST("--tls-port", rig_format(r, "%d", redis->tls_port), "--tls-cert-file",
                 in_folder(redis, "server.crt"), "--tls-key-file", in_folder(redis, "server.key"),
                 "--tls-ca-cert-file", redis->ca_file, "--tls-auth-clients", "no"));
}

rig_redis *rig_redis_start(rig *r, const rig_redis_options *options)
{
    const rig_redis_options chosen = options != NULL ? *options : (rig_redis_options){0};
    rig_redis *redis = prepare(r, rig_port(r));
    add(redis, RIG_LIST("redis-server", "--port", rig_format(r, "%d", redis->port), "--dir",
                        redis->folder, "--save", "", "--bind", "127.0.0.1"));
    if (chosen.ipv6) {
        add(redis, RIG_LIST("::1"));
        redis->url = rig_format(r, "redis://[::1]:%d", redis->port);
    }
    /* These make timeouts precise and a replica's first sync quick. */
    add(redis, RIG_LIST("--hz", "50", "--repl-diskless-sync", "no"));
    add(redis, RIG_LIST("--user", RIG_REDIS_USER, "on", rig_format(r, ">%s", RIG_REDIS_PASSWORD),
                        "~*", "&*", "+@all", "--masteruser", RIG_REDIS_USER, "--masterauth",
                        RIG_REDIS_PASSWORD));
    if (chosen.durable)
        add(redis, RIG_LIST("--appendonly", "yes", "--appendfsync", "always"));
    if (chosen.unix_socket) {
        add(redis, RIG_LIST("--unixsocket", in_folder(redis, "socket")));
        redis->url = rig_format(r, "unix://%s/socket", redis->folder);
    }
    if (chosen.tls)
        add_tls(redis, chosen.tls_names);
    if (chosen.replica_of != NULL)
        add(redis,
            RIG_LIST("--replicaof", "127.0.0.1", rig_format(r, "%d", chosen.replica_of->port)));
    add(redis, chosen.arguments);
    launch(redis);
    if (chosen.replica_of != NULL)
        rig_redis_await_replica(chosen.replica_of, redis);
    return redis;
}

rig_redis *rig_redis_start_sentinel(rig *r, int port, const char *configuration)
{
    rig_redis *redis = prepare(r, port);
    redis->sentinel = true;
    const char *file = rig_write_file(r, rig_format(r, "%s/sentinel.conf", basename(redis->folder)),
                                      configuration);
    add(redis, RIG_LIST("redis-server", file, "--sentinel", "--port", rig_format(r, "%d", port),
                        "--dir", redis->folder, "--bind", "127.0.0.1"));
    launch(redis);
    return redis;
}

const char *rig_redis_url(const rig_redis *redis)
{
    return redis->url;
}

int rig_redis_port(const rig_redis *redis)
{
    return redis->port;
}

int rig_redis_tls_port(const rig_redis *redis)
{
    return redis->tls_port;
}

const char *rig_redis_ca_file(const rig_redis *redis)
{
    return redis->ca_file;
}

const char *rig_redis_folder(const rig_redis *redis)
{
    return redis->folder;
}

rig_process *rig_redis_process(const rig_redis *redis)
{
    return redis->process;
}

void rig_redis_kill(rig_redis *redis)
{
    rig_kill(redis->process);
}

void rig_redis_restart(rig_redis *redis)
{
    rig_redis_kill(redis);
    unlink(in_folder(redis, "dump.rdb")); /* left by a replica's sync */
    launch(redis);
}

void rig_redis_wipe(rig_redis *redis)
{
    rig_redis_kill(redis);
    rig_run(redis->rig, RIG_LIST("rm", "-rf", in_folder(redis, "appendonlydir")), NULL);
    rig_redis_restart(redis);
}

static bool follows(rig_redis *primary, rig_redis *replica, int64_t offset)
{
    char online[64];
    snprintf(online, sizeof online, "port=%d,state=online", replica->port);
    return strstr(rig_redis_text(primary, "INFO replication"), online) != NULL &&
           strstr(rig_redis_text(replica, "INFO replication"), "master_link_status:up") != NULL &&
           rig_redis_info(replica, "slave_repl_offset") >= offset;
}

void rig_redis_await_replica(rig_redis *primary, rig_redis *replica)
{
    int64_t offset = rig_redis_info(primary, "master_repl_offset");
    RIG_AWAIT(follows(primary, replica, offset), "the replica did not catch up:\n%s",
              rig_output(replica->process));
}
