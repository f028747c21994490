#include <stdlib.h>

#include "common/clock.h"
#include "service/store/redis/redis_store.h"

#define OPEN_PATIENCE_MS 5000

static void close_store(backend *base)
{
    redis_store *self = (redis_store *)base;
    redis_store_leave(self);
    redis_close(self->client);
    scripts_free(self);
    free(self);
}

static store_status ping(backend *base, int64_t deadline, cause *why)
{
    char run_id[RUN_ID_SIZE];
    store_status status = redis_store_read(base, &(store_view){0}, deadline, why);
    return status != STORE_OK ? status : settings_check((redis_store *)base, run_id, deadline, why);
}

/* Creates the store under a fresh identity, or learns the one that it has. */
static store_status adopt_keys(redis_store *self, bool safe_mode, int64_t deadline, cause *why)
{
    uuid_t random;
    uuid_generate_random(random);
    uuid_unparse_lower(random, self->identity);
    redis_arg args[] = {[COMMON_ARGS] = redis_text(safe_mode ? "1" : "0")};
    redisReply *reply;
    store_status status =
        script_call(self, SCRIPT_OPEN, args, COMMON_ARGS + 1, deadline, &reply, why);
    if (status != STORE_OK)
        return status;
    if (reply->elements != 2 || (size_t)reply->element[0]->len != UUID_STR_LEN - 1 ||
        reply->element[1]->str == NULL)
        status = script_damage(why);
    else if (!safe_mode && strcmp(reply->element[1]->str, "0") != 0)
        status = store_needs_safe_mode(why);
    else
        memcpy(self->identity, reply->element[0]->str, UUID_STR_LEN);
    freeReplyObject(reply);
    return status;
}

/* The settings come first, so that nothing is written to a server that is refused. */
static store_status connect_store(redis_store *self, const store_options *options, cause *why)
{
    if (!scripts_init(self, options->shop != NULL ? options->shop : "default"))
        return store_out_of_memory(why);
    int64_t deadline = clock_after_ms(OPEN_PATIENCE_MS);
    if (redis_open(options->location, &(redis_options){.ca_file = options->ca_file}, deadline,
                   &self->client, why) != REDIS_OPEN_OK)
        return STORE_UNAVAILABLE;
    store_status status = settings_check(self, self->checked_server, deadline, why);
    if (status == STORE_OK)
        status = adopt_keys(self, options->safe_mode, deadline, why);
    return status != STORE_OK ? status : redis_store_prepare(&self->backend, deadline, why);
}

store_status redis_backend_open(const store_options *options, backend **out, cause *why)
{
    redis_store *self = calloc(1, sizeof *self);
    if (self == NULL)
        return store_out_of_memory(why);
    self->risk_losing_orders = options->risk_losing_orders;
    self->backend = (backend){.close = close_store,
                              .ping = ping,
                              .read = redis_store_read,
                              .begin_group = redis_store_prepare,
                              .commit_group = redis_store_commit};
    redis_store_offer_lists(&self->backend);
    store_status status = connect_store(self, options, why);
    if (status == STORE_OK)
        *out = &self->backend;
    else
        close_store(&self->backend);
    return status;
}
