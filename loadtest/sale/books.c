#include "loadtest/sale/books.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_READINGS = 5
};

bool books_explain(cause *why, const char *request, const rig_instance *instance,
                   const rig_reply *reply)
{
    const char *detail = rig_reply_text(reply, "detail");
    if (reply->status == 0)
        cause_set(why, "%s at %s got no answer: %s", request, instance->url, reply->body);
    else if (reply->status == 401)
        cause_set(why, "%s wants its bearer token: put it in STOCKLOCK_TOKEN", instance->url);
    else
        cause_set(why, "%s at %s got %d: %s", request, instance->url, reply->status,
                  *detail != '\0' ? detail : "not an answer that stocklockd gives");
    return false;
}

static bool audit_item(rig_instance *instance, const char *sku, item_audit *out, cause *why)
{
    rig *r = instance->rig;
    const rig_reply *reply =
        rig_call(instance, "GET", rig_format(r, "/audit?sku=%s", rig_escape(r, sku)), NULL);
    *out = (item_audit){.supplied = rig_reply_number(reply, "items.0.supplied"),
                        .sold = rig_reply_number(reply, "items.0.sold"),
                        .available = rig_reply_number(reply, "items.0.available")};
    bool read = reply->status == 200 && out->supplied != INT64_MIN && out->sold != INT64_MIN &&
                out->available != INT64_MIN;
    if (!read)
        books_explain(why, "GET /audit", instance, reply);
    rig_reply_free(reply);
    return read;
}

bool books_read_opening(shop_books *books, rig_instance *instance, const history *told, bool shared,
                        cause *why)
{
    books->items = rig_need(reallocarray(books->items, told->sku_count, sizeof *books->items));
    for (size_t i = 0; i < told->sku_count; i++) {
        books->items[i] = (item_books){.shared = shared};
        if (!audit_item(instance, told->skus[i], &books->items[i].opening, why))
            return false;
    }
    return true;
}

static void add_order(shop_books *books, const stored_order *order)
{
    if (books->order_count == books->order_room) {
        books->order_room = books->order_room > 0 ? 2 * books->order_room : 1024;
        books->orders = rig_need(reallocarray(books->orders, books->order_room, sizeof *order));
    }
    books->orders[books->order_count++] = *order;
}

static bool take_page(shop_books *books, const history *told, const cJSON *orders)
{
    const cJSON *order, *line;
    cJSON_ArrayForEach (order, orders) {
        stored_order stored = {.cancelled =
                                   strcmp(rig_json_text(order, "status"), "cancelled") == 0};
        if (uuid_parse(rig_json_text(order, "id"), stored.id) != 0)
            return false;
        const cJSON *lines = rig_json_at(order, "items");
        cJSON_ArrayForEach (line, lines) {
            const char *sku = rig_json_text(line, "sku");
            stored.quantity = rig_json_number(line, "quantity");
            if (stored.quantity < 1)
                return false;
            for (stored.item = 0; stored.item < told->sku_count; stored.item++)
                if (strcmp(sku, told->skus[stored.item]) == 0)
                    add_order(books, &stored);
        }
    }
    return cJSON_IsArray(orders);
}

static bool read_orders(shop_books *books, rig_instance *instance, const history *told, cause *why)
{
    rig *r = instance->rig;
    books->order_count = 0;
    for (const char *path = "/orders?limit=1000"; path != NULL;) {
        const rig_reply *reply = rig_call(instance, "GET", path, NULL);
        const char *cursor = rig_escape(r, rig_reply_text(reply, "next"));
        const char *next = *cursor ? rig_format(r, "/orders?limit=1000&after=%s", cursor) : NULL;
        bool read = reply->status == 200 && (next == NULL || strcmp(next, path) != 0) &&
                    take_page(books, told, rig_json_at(reply->json, "orders"));
        if (!read)
            books_explain(why, "GET /orders", instance, reply);
        rig_reply_free(reply);
        if (!read)
            return false;
        path = next;
    }
    return true;
}

static bool audit_closing(shop_books *books, rig_instance *instance, const history *told,
                          bool *moved, cause *why)
{
    *moved = false;
    for (size_t i = 0; i < told->sku_count; i++) {
        item_books *item = &books->items[i];
        item_audit before = item->closing;
        if (!audit_item(instance, told->skus[i], &item->closing, why))
            return false;
        *moved |= !item->shared && memcmp(&before, &item->closing, sizeof before) != 0;
    }
    return true;
}

/* A request of unknown outcome may land at any time, so the orders count only when the audits
 * before and after them agree. */
bool books_read_closing(shop_books *books, rig_instance *instance, const history *told, cause *why)
{
    bool moved;
    if (!audit_closing(books, instance, told, &moved, why))
        return false;
    for (int reading = 0; reading < MOST_READINGS; reading++) {
        if (!read_orders(books, instance, told, why) ||
            !audit_closing(books, instance, told, &moved, why))
            return false;
        if (!moved)
            return true;
    }
    cause_set(why, "the stock kept changing after the last request");
    return false;
}

void books_free(shop_books *books)
{
    free(books->items);
    free(books->orders);
    *books = (shop_books){0};
}
