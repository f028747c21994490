#include "tests/shop/buyers.h"

#include <string.h>

rig_shop *open_widget_shop(rig *r, rig_shop_options options, int64_t widgets)
{
    rig_shop *shop = rig_shop_start(r, &options);
    rig_put_stock(shop->instances[0], "widget", widgets);
    return shop;
}

static void count(crowd *buyers, const rig_reply *reply)
{
    atomic_fetch_add(&buyers->by_status[reply->status], 1);
    if (reply->status / 100 == 2) {
        atomic_fetch_add(&buyers->replays, rig_reply_header(reply, "Idempotent-Replayed") != NULL);
        const rig_reply *first = NULL;
        if (atomic_compare_exchange_strong(&buyers->first, &first, reply))
            return;
        atomic_fetch_add(&buyers->other_ids,
                         strcmp(rig_reply_text(first, "id"), rig_reply_text(reply, "id")) != 0);
    }
    rig_reply_free(reply);
}

static void *buy(void *argument)
{
    crowd *buyers = argument;
    const char *const *bodies = buyers->bodies ? buyers->bodies : RIG_LIST(ONE_WIDGET);
    int body_count = 1;
    while (bodies[body_count] != NULL)
        body_count++;

    rig_shop *shop = buyers->shop;
    for (int turn; !buyers->stop && (turn = buyers->sent++) < buyers->requests;) {
        rig_request request = {"POST", shop->instances[turn % shop->count]->url,
                               buyers->path ? buyers->path : "/orders",
                               bodies[turn / shop->count % body_count], .headers = buyers->headers};
        count(buyers, rig_http(shop->rig, request));
    }
    return NULL;
}

void crowd_start(crowd *buyers)
{
    for (int i = 0; i < CROWD_SIZE; i++)
        ck_assert_int_eq(pthread_create(&buyers->threads[i], NULL, buy, buyers), 0);
}

void crowd_finish(crowd *buyers)
{
    for (int i = 0; i < CROWD_SIZE; i++)
        pthread_join(buyers->threads[i], NULL);
}

void crowd_run(crowd *buyers)
{
    crowd_start(buyers);
    crowd_finish(buyers);
}

void assert_books(rig_shop *shop, const char *sku, int64_t sold, int64_t available)
{
    rig_instance *last = shop->instances[shop->count - 1];
    const rig_reply *row = rig_call(last, "GET", rig_format(shop->rig, "/stock/%s", sku), NULL);
    ck_assert_int_eq(rig_reply_number(row, "sold"), sold);
    ck_assert_int_eq(rig_reply_number(row, "available"), available);
    const rig_reply *audit =
        rig_call(last, "GET", rig_format(shop->rig, "/audit?sku=%s", sku), NULL);
    ck_assert_int_eq(rig_reply_number(audit, "items.0.sold"), sold);
    ck_assert_int_eq(rig_reply_number(audit, "items.0.drift"), 0);
    ck_assert_int_eq(rig_reply_number(audit, "ok"), 1);
}
