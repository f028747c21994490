#include <stdlib.h>

#include "service/store/redis/entry.h"
#include "service/store/redis/redis_store.h"

enum {
    ARG_ROW_COUNT = COMMON_ARGS,
    ARG_KEY_COUNT,
    ARG_WAIT_FOLLOWS,
    ARG_FIRST_SKU
};

/* `found` is nil, or {id, place, entry}. */
static store_status take_order(const redisReply *found, order_lookup *lookup, cause *why)
{
    if (found->type == REDIS_REPLY_NIL)
        return STORE_OK;
    entry_reader reader;
    if (found->elements != 3 || (size_t)found->element[0]->len != sizeof(order_id) ||
        !entry_open(&reader, found->element[2]->str, (size_t)found->element[2]->len))
        return script_damage(why);
    packed_order packed;
    while (entry_next(&reader, &packed)) {
        if (memcmp(&packed.id, found->element[0]->str, sizeof packed.id) != 0)
            continue;
        lookup->found = entry_unpack(&packed, found->element[1]->integer < 0, &lookup->order);
        return lookup->found ? STORE_OK : store_out_of_memory(why);
    }
    return script_damage(why);
}

static store_status take_view(const redisReply *reply, store_view *view, size_t key_count,
                              cause *why)
{
    if (reply->elements != 2 || reply->element[0]->elements != view->row_count ||
        reply->element[1]->elements != view->lookup_count)
        return script_damage(why);
    for (size_t i = 0; i < view->row_count; i++) {
        const char *text = reply->element[0]->element[i]->str;
        if (text != NULL && script_parse_row(text, &view->rows[i]) == NULL)
            return script_damage(why);
    }
    store_status status = STORE_OK;
    size_t next_by_key = 0;
    size_t next_by_id = key_count;
    for (size_t i = 0; i < view->lookup_count && status == STORE_OK; i++) {
        order_lookup *lookup = &view->lookups[i];
        size_t at = lookup->key != NULL ? next_by_key++ : next_by_id++;
        status = take_order(reply->element[1]->element[at], lookup, why);
    }
    return status;
}

static bool found_a_key(const redisReply *reply, size_t key_count)
{
    const redisReply *orders = reply->elements == 2 ? reply->element[1] : NULL;
    for (size_t i = 0; orders != NULL && i < key_count && i < orders->elements; i++)
        if (orders->element[i]->type != REDIS_REPLY_NIL)
            return true;
    return false;
}

/* A key that is found leads to a 201, perhaps for an order whose own commit no replica
 * acknowledged. So that read is made again, and waits for a replica as a commit does. */
static void run_read(const redis_store *self, redis_arg *args, size_t count, size_t key_count,
                     int64_t deadline, redis_result *result)
{
    args[ARG_WAIT_FOLLOWS] = redis_text("0");
    redis_command command = script_command(self, SCRIPT_READ, args, count, deadline);
    script_repeat(self, &command, result);
    if (result->outcome != REDIS_REPLIED || !result->has_replicas ||
        !found_a_key(result->reply, key_count))
        return;
    args[ARG_WAIT_FOLLOWS] = redis_text("1");
    command.kind = REDIS_REPLICATED;
    redis_result_free(result);
    script_repeat(self, &command, result);
}

store_status redis_store_read(backend *base, store_view *view, int64_t deadline, cause *why)
{
    size_t count = ARG_FIRST_SKU;
    redis_arg *args = malloc((count + view->row_count + view->lookup_count) * sizeof *args);
    if (args == NULL)
        return store_out_of_memory(why);
    for (size_t i = 0; i < view->row_count; i++)
        args[count++] = redis_text(view->rows[i].sku);
    size_t key_count = 0;
    for (size_t i = 0; i < view->lookup_count; i++)
        if (view->lookups[i].key != NULL)
            args[count + key_count++] = redis_text(view->lookups[i].key);
    count += key_count;
    for (size_t i = 0; i < view->lookup_count; i++)
        if (view->lookups[i].key == NULL)
            args[count++] = (redis_arg){(const char *)&view->lookups[i].order.id, sizeof(order_id)};
    char digits[2][REDIS_DIGITS];
    args[ARG_ROW_COUNT] = redis_number(digits[0], (int64_t)view->row_count);
    args[ARG_KEY_COUNT] = redis_number(digits[1], (int64_t)key_count);

    const redis_store *self = (redis_store *)base;
    redis_result result;
    run_read(self, args, count, key_count, deadline, &result);
    store_status status = result.outcome == REDIS_REPLIED
                              ? take_view(result.reply, view, key_count, why)
                              : script_failure(self, &result, why);
    redis_result_free(&result);
    free(args);
    return status;
}
