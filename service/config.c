#include "service/config.h"

#include <stddef.h>

#include "common/flags.h"
#include "service/guards/mode.h"

#define HOUR_MS 3600000

static const char ABOUT[] =
    "One instance of the order service. Instances with the same --redis, --store and --shop\n"
    "sell from one stock. Each option is also a variable: STOCKLOCK_WAIT_MS for --wait-ms.\n"
    "With STOCKLOCK_TOKEN set, requests need 'Authorization: Bearer TOKEN'. An address other\n"
    "than loopback needs that token, or --no-auth.";

config config_parse(int argc, char **argv)
{
    config parsed = {
        .listen = "127.0.0.1:8080",
        .redis = "redis://127.0.0.1:6379",
        .store = "stocklock.db",
        .shop = "default",
        .lock = "on",
        .lease_ms = 3000,
        .wait_ms = 5000,
        .batch = 1024,
        .max_waiting = 4096,
        .max_connections = 4096,
        .idle_ms = 60000,
    };
    const flag flags[] = {
        {"listen", "HOST:PORT", "where to serve; port 0 takes a free one", .text = &parsed.listen},
        {"redis", "URL", "the lock server", .text = &parsed.redis},
        {"store", "FILE|URL", "a SQLite file or a Redis URL", .text = &parsed.store},
        {"shop", "NAME", "keeps shops apart in one Redis", .text = &parsed.shop},
        {"ca-file", "FILE", "a private CA for rediss://", .text = &parsed.ca_file},
        {"lock", "MODE", GUARD_MODE_NAMES, .text = &parsed.lock},
        {"lease-ms", "N", "how long a lock outlives its holder", .number = &parsed.lease_ms,
         .min = 100, .max = HOUR_MS},
        {"wait-ms", "N", "how long a request waits for lock and store", .number = &parsed.wait_ms,
         .min = 1, .max = HOUR_MS},
        {"batch", "N", "most orders served in one hold", .number = &parsed.batch, .min = 1,
         .max = 65536},
        {"work-ms", "N", "a delay between the check and the write", .number = &parsed.work_ms,
         .min = 0, .max = HOUR_MS},
        {"max-waiting", "N", "requests that may wait; more get 503", .number = &parsed.max_waiting,
         .min = 1, .max = 1000000},
        {"max-connections", "N", "open connections; more get 503",
         .number = &parsed.max_connections, .min = 1, .max = 1000000},
        {"idle-ms", "N", "time a client has to start, and to finish, a request",
         .number = &parsed.idle_ms, .min = 100, .max = HOUR_MS},
        {"risk-losing-orders", NULL, "accept a Redis store that can evict or does not sync",
         .on = &parsed.risk_losing_orders},
        {"no-auth", NULL, "go without a token beyond loopback", .on = &parsed.no_auth},
        {"stage", "SOCKET", "for 'stocklock matrix': stop at named points", .text = &parsed.stage,
         .not_from_environment = true},
        {"stage-nested", NULL, "for 'stocklock matrix': v1 to v4 lock twice",
         .on = &parsed.stage_nested, .not_from_environment = true},
        {0},
    };
    const flag_set set = {
        .command = "stocklockd", .about = ABOUT, .environment = "STOCKLOCK_", .flags = flags};
    flags_parse(&set, argc, argv);

    if (guard_mode_find(parsed.lock) == NULL)
        flags_refuse(&set, "--lock takes one of " GUARD_MODE_NAMES ", not '%s'", parsed.lock);
    if (*parsed.store == '\0')
        flags_refuse(&set, "--store needs a file name or a Redis URL");
    parsed.token = flags_token(&set, "STOCKLOCK_TOKEN");
    return parsed;
}
