/* The Redis store's parts. Private to this folder; backend.h has the contracts, and
 * schema/redis/prelude.lua the layout of the keys. */
#ifndef SERVICE_STORE_REDIS_REDIS_STORE_H
#define SERVICE_STORE_REDIS_REDIS_STORE_H

#include <uuid/uuid.h>

#include "lockcore/redis/redis.h"
#include "service/store/backend.h"

/* In the order of the prelude's KEYS. */
enum {
    KEY_META,
    KEY_STOCK,
    KEY_SKUS,
    KEY_LEDGER,
    KEY_ORDERS,
    KEY_CANCELS,
    KEY_IDEMPOTENCY,
    KEY_WRITERS,
    KEY_COUNT
};

typedef enum {
    SCRIPT_OPEN,
    SCRIPT_JOIN,
    SCRIPT_COMMIT,
    SCRIPT_SETTLE,
    SCRIPT_READ,
    SCRIPT_LIST_STOCK,
    SCRIPT_LIST_ENTRIES,
    SCRIPT_LIST_CANCELS,
    SCRIPT_COUNT
} script_name;

#define RUN_ID_SIZE 41

typedef struct {
    backend backend;
    redis_client *client;
    bool risk_losing_orders;
    char *keys[KEY_COUNT];
    char *sources[SCRIPT_COUNT];
    redis_script scripts[SCRIPT_COUNT];
    char identity[UUID_STR_LEN]; /* tells this store from one made later under the same name */

    /* The writer's alone. */
    char writer[UUID_STR_LEN]; /* "" until it has joined */
    int64_t sequence;
    char checked_server[RUN_ID_SIZE];
    int64_t check_due;
} redis_store;

/* ---- scripts.c ---- */

/* Every script's arguments start with the keys and the identity, which script_command fills in. */
#define COMMON_ARGS (KEY_COUNT + 1)

/* False if memory ran out. Free them either way. */
bool scripts_init(redis_store *self, const char *shop);
void scripts_free(redis_store *self);

redis_command script_command(const redis_store *self, script_name name, redis_arg *args,
                             size_t count, int64_t deadline);

/* Runs a script that is safe to repeat, again if its reply is lost. */
void script_repeat(const redis_store *self, const redis_command *command, redis_result *result);

/* The same, for callers that can do without a replica. On STORE_OK they free *reply with
 * freeReplyObject(). */
store_status script_call(const redis_store *self, script_name name, redis_arg *args, size_t count,
                         int64_t deadline, redisReply **reply, cause *why);

/* Whether the result is an error that starts with this word. */
bool script_refused(const redis_result *result, const char *word);

/* Both set the cause and return STORE_UNAVAILABLE. */
store_status script_failure(const redis_store *self, const redis_result *result, cause *why);
store_status script_damage(cause *why);

/* Reads "available sold supplied version". Returns what follows it, or NULL if it is malformed. */
const char *script_parse_row(const char *text, stock_row *row);

/* ---- settings.c ---- */

/* Refuses the shop's primary if it could lose a confirmed order, and otherwise gives its run_id.
 * With risk_losing_orders it asks nothing and gives "". */
store_status settings_check(const redis_store *self, char run_id[RUN_ID_SIZE], int64_t deadline,
                            cause *why);

/* ---- group.c: the arguments and the outcome of commit.lua. No I/O. ---- */

/* Leaves the first `reserved` arguments to the caller, who frees the result. NULL without memory.
 */
redis_arg *group_encode(const commit_slot *group, size_t reserved, size_t *count);

/* Gives each member its status. False if `outcome` is not an outcome of this group. */
bool group_decode(commit_slot *group, const char *outcome);

/* ---- write.c, read.c, list.c ---- */

/* `prepare` joins and checks the server when either is due; `leave` drops the writer's record. */
store_status redis_store_prepare(backend *base, int64_t deadline, cause *why);
store_status redis_store_commit(backend *base, commit_slot *group, int64_t deadline, cause *why);
void redis_store_leave(redis_store *self);

store_status redis_store_read(backend *base, store_view *view, int64_t deadline, cause *why);
void redis_store_offer_lists(backend *methods);

#endif
