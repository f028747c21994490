/* Pages, and the audit's steps. Redis runs one script at a time, so each of these is kept short. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "service/store/redis/entry.h"
#include "service/store/redis/redis_store.h"

#define ENTRIES_A_STEP 64
#define CANCELS_A_STEP 64
#define NUMBERS_MAX 3

static store_status call_with_numbers(backend *base, script_name name, const int64_t *numbers,
                                      size_t count, int64_t deadline, redisReply **reply,
                                      cause *why)
{
    redis_arg args[COMMON_ARGS + NUMBERS_MAX];
    char digits[NUMBERS_MAX][REDIS_DIGITS];
    for (size_t i = 0; i < count; i++)
        args[COMMON_ARGS + i] = redis_number(digits[i], numbers[i]);
    return script_call((redis_store *)base, name, args, COMMON_ARGS + count, deadline, reply, why);
}

static bool take_rows(const redisReply *reply, stock_range *range)
{
    if (reply->elements != 4)
        return false;
    const redisReply *skus = reply->element[0];
    const redisReply *rows = reply->element[1];
    if (skus->elements > range->limit || rows->elements != skus->elements)
        return false;
    for (size_t i = 0; i < skus->elements; i++) {
        const redisReply *sku = skus->element[i];
        const char *text = rows->element[i]->str;
        if (sku->str == NULL || sku->len > SKU_MAX || text == NULL ||
            script_parse_row(text, &range->rows[i]) == NULL)
            return false;
        memcpy(range->rows[i].sku, sku->str, (size_t)sku->len + 1);
    }
    range->count = skus->elements;
    range->mark = (log_mark){reply->element[2]->integer, reply->element[3]->integer};
    return true;
}

static store_status list_stock(backend *base, stock_range *range, int64_t deadline, cause *why)
{
    char start[1 + SKU_MAX + 1];
    snprintf(start, sizeof start, "%c%s", range->includes_from ? '[' : '(', range->from);
    char digits[REDIS_DIGITS];
    redis_arg args[] = {[COMMON_ARGS] = redis_text(start),
                        redis_number(digits, (int64_t)range->limit)};
    redisReply *reply;
    store_status status = script_call((redis_store *)base, SCRIPT_LIST_STOCK, args, COMMON_ARGS + 2,
                                      deadline, &reply, why);
    if (status != STORE_OK)
        return status;
    bool whole = take_rows(reply, range);
    freeReplyObject(reply);
    return whole ? STORE_OK : script_damage(why);
}

static bool open_entry(entry_reader *reader, const redisReply *entry)
{
    return entry_open(reader, entry->str, (size_t)entry->len);
}

/* A cursor names the next order: its entry's number x ENTRY_ORDERS_MAX + its index there. */
typedef struct {
    int64_t entry;
    size_t index;
    bool page_full, ledger_ended;
} ledger_walk;

/* `places` has one element for each order of the entries, as far as the page needs. */
static store_status take_orders(const redisReply *entries, const redisReply *places,
                                ledger_walk *walk, store_page *page, cause *why)
{
    size_t place = 0;
    for (size_t i = 0; i < entries->elements; i++, walk->entry++, walk->index = 0) {
        entry_reader reader;
        if (!open_entry(&reader, entries->element[i]))
            return script_damage(why);
        if (walk->index >= reader.orders_left)
            return STORE_BAD_CURSOR;
        for (size_t index = 0; reader.orders_left > 0; index++, place++) {
            packed_order packed;
            if (!entry_next(&reader, &packed))
                return script_damage(why);
            if (index < walk->index)
                continue;
            if ((walk->page_full = page->count == page->limit))
                return STORE_OK;
            if (place >= places->elements || places->element[place]->str == NULL)
                return script_damage(why);
            bool cancelled = places->element[place]->str[0] == '-';
            if (!entry_unpack(&packed, cancelled, &page->orders[page->count]))
                return store_out_of_memory(why);
            page->count++;
            walk->index++;
        }
    }
    return STORE_OK;
}

static store_status list_orders(backend *base, int64_t *cursor, store_page *page, int64_t deadline,
                                cause *why)
{
    ledger_walk walk = {.entry = *cursor == 0 ? 1 : *cursor / ENTRY_ORDERS_MAX,
                        .index = (size_t)(*cursor % ENTRY_ORDERS_MAX)};
    store_status status = walk.entry == 0 ? STORE_BAD_CURSOR : STORE_OK;
    while (status == STORE_OK && !walk.page_full && !walk.ledger_ended) {
        size_t wanted = page->limit - page->count;
        size_t asked = MIN(wanted + 1, ENTRIES_A_STEP);
        const int64_t numbers[] = {walk.entry, walk.entry + (int64_t)asked - 1,
                                   (int64_t)(walk.index + wanted)};
        redisReply *reply;
        status = call_with_numbers(base, SCRIPT_LIST_ENTRIES, numbers, 3, deadline, &reply, why);
        if (status != STORE_OK)
            return status;
        if (reply->elements == 2) {
            walk.ledger_ended = reply->element[0]->elements < asked;
            status = take_orders(reply->element[0], reply->element[1], &walk, page, why);
        } else {
            status = script_damage(why);
        }
        freeReplyObject(reply);
    }
    if (status == STORE_OK && *cursor != 0 && page->count == 0)
        return STORE_BAD_CURSOR;
    *cursor = walk.page_full ? walk.entry * ENTRY_ORDERS_MAX + (int64_t)walk.index : 0;
    return status;
}

static bool tally_entry(const redisReply *entry, const line_sink *sink)
{
    entry_reader reader;
    if (!open_entry(&reader, entry))
        return false;
    packed_order order;
    while (entry_next(&reader, &order))
        for (size_t i = 0; i < order.line_count; i++)
            sink->add(sink->context, order.lines[i].sku, order.lines[i].sku_length,
                      order.lines[i].quantity);
    return reader.orders_left == 0;
}

static store_status tally_orders(backend *base, int64_t *position, int64_t end,
                                 const line_sink *sink, int64_t deadline, cause *why)
{
    size_t count = (size_t)MIN(end - *position, ENTRIES_A_STEP);
    const int64_t numbers[] = {*position + 1, *position + (int64_t)count, 0};
    redisReply *reply;
    store_status status =
        call_with_numbers(base, SCRIPT_LIST_ENTRIES, numbers, 3, deadline, &reply, why);
    if (status != STORE_OK)
        return status;
    bool whole = reply->elements == 2 && reply->element[0]->elements == count;
    for (size_t i = 0; i < count && whole; i++)
        whole = tally_entry(reply->element[0]->element[i], sink);
    freeReplyObject(reply);
    *position += (int64_t)count;
    return whole ? STORE_OK : script_damage(why);
}

static store_status list_cancels(backend *base, int64_t first, order_lookup *lookups, size_t count,
                                 int64_t deadline, cause *why)
{
    const int64_t numbers[] = {first, first + (int64_t)count - 1};
    redisReply *ids;
    store_status status =
        call_with_numbers(base, SCRIPT_LIST_CANCELS, numbers, 2, deadline, &ids, why);
    if (status != STORE_OK)
        return status;
    bool whole = ids->elements == count;
    for (size_t i = 0; i < count && whole; i++)
        if ((whole = (size_t)ids->element[i]->len == sizeof(order_id)))
            memcpy(&lookups[i].order.id, ids->element[i]->str, sizeof(order_id));
    freeReplyObject(ids);
    return whole ? STORE_OK : script_damage(why);
}

static store_status tally_cancels(backend *base, int64_t *position, int64_t end,
                                  const line_sink *sink, int64_t deadline, cause *why)
{
    order_lookup lookups[CANCELS_A_STEP] = {0};
    store_view view = {.lookups = lookups,
                       .lookup_count = (size_t)MIN(end - *position, CANCELS_A_STEP)};
    store_status status = list_cancels(base, *position, lookups, view.lookup_count, deadline, why);
    if (status == STORE_OK)
        status = redis_store_read(base, &view, deadline, why);
    for (size_t i = 0; i < view.lookup_count; i++) {
        const order_record *order = &lookups[i].order;
        if (status == STORE_OK && !lookups[i].found)
            status = script_damage(why);
        for (size_t line = 0; line < order->line_count; line++)
            sink->add(sink->context, order->lines[line].sku, strlen(order->lines[line].sku),
                      order->lines[line].quantity);
        free(order->lines);
    }
    *position += (int64_t)view.lookup_count;
    return status;
}

void redis_store_offer_lists(backend *methods)
{
    methods->list_stock = list_stock;
    methods->list_orders = list_orders;
    methods->tally_orders = tally_orders;
    methods->tally_cancels = tally_cancels;
}
