/* stocklock up: a private shop that runs until it is told to stop. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "loadtest/commands.h"
#include "loadtest/options.h"
#include "loadtest/sale/output.h"

#define SKU "widget"
#define ORDER "'{\"sku\":\"" SKU "\"}'"

enum {
    RUSH_ORDERS = 300,
    RUSH_CURLS = 50
};

/* Each curl orders from every instance at once: processes alone start too slowly to collide. */
static void print_rush(const rig_shop *shop)
{
    int per_curl = RUSH_ORDERS / RUSH_CURLS / shop->count;
    per_curl = per_curl > 0 ? per_curl : 1;
    printf("A rush of %d orders, counting those placed:\n", RUSH_CURLS * per_curl * shop->count);
    printf("  seq %d | xargs -P 10 -I@ curl --no-progress-meter -Z --parallel-immediate -d " ORDER
           " 'http://127.0.0.1:{",
           RUSH_CURLS);
    for (int i = 0; i < shop->count; i++)
        printf("%s%d", i > 0 ? "," : "", shop->instances[i]->port);
    printf("}/orders#[1-%d]' | grep -c placed\n", per_curl);
}

static void print_invitation(const rig_shop *shop, int64_t stock)
{
    const char *first = shop->instances[0]->url, *last = shop->instances[shop->count - 1]->url;
    printf("The shop is open under --lock %s, with %" PRId64 " of " SKU ".\n\n", shop->lock, stock);
    for (int i = 0; i < shop->count; i++)
        printf("instance  %s (pid %d)\n", shop->instances[i]->url,
               rig_pid(shop->instances[i]->process));
    printf("locks     %s\nstore     %s\n\n", shop->redis_url, shop->store);
    printf("Order one, and look at the stock:\n  curl -d " ORDER " %s/orders\n  curl %s/stock/" SKU
           "\n",
           first, last);
    print_rush(shop);
    printf("Check the books, and restock:\n  curl %s/audit\n"
           "  curl -X PUT -d '{\"quantity\":%" PRId64 "}' %s/stock/" SKU "\n",
           first, stock, first);
    printf("A checked sale of another item:\n  %s load", program_invocation_name);
    for (int i = 0; i < shop->count; i++)
        printf(" %s", shop->instances[i]->url);
    puts("\n\nCtrl-C closes the shop and removes its store.");
}

static void print_as_json(const rig_shop *shop, int64_t stock)
{
    cJSON *json = rig_need(cJSON_CreateObject());
    cJSON_AddStringToObject(json, "lock", shop->lock);
    cJSON_AddStringToObject(json, "sku", SKU);
    cJSON_AddNumberToObject(json, "stock", (double)stock);
    cJSON_AddStringToObject(json, "redis", shop->redis_url);
    cJSON_AddStringToObject(json, "store", shop->store);
    cJSON *instances = cJSON_AddArrayToObject(json, "instances");
    for (int i = 0; i < shop->count; i++) {
        cJSON *instance = rig_need(cJSON_CreateObject());
        cJSON_AddStringToObject(instance, "url", shop->instances[i]->url);
        cJSON_AddNumberToObject(instance, "pid", rig_pid(shop->instances[i]->process));
        cJSON_AddItemToArray(instances, instance);
    }
    print_json(json);
}

/* An instance that ends stays ended: killing one is a fair experiment. */
static int keep_open(const rig_shop *shop, const sigset_t *signals)
{
    bool ended[RIG_MOST_INSTANCES] = {false};
    for (int left = shop->count; left > 0;) {
        int received = sigwaitinfo(signals, NULL);
        if (received > 0 && received != SIGCHLD)
            return EXIT_SUCCESS;
        for (int i = 0; i < shop->count; i++) {
            int status = rig_wait_ms(shop->instances[i]->process, 0);
            if (status == RIG_STILL_RUNNING || ended[i])
                continue;
            ended[i] = true;
            fprintf(stderr, "stocklock up: %s ended with status %d; %d left\n",
                    shop->instances[i]->url, status, --left);
        }
    }
    return EXIT_COULD_NOT_TELL;
}

int up_main(int argc, char **argv)
{
    shop_choice choice = SHOP_DEFAULTS;
    const char *lock = "on";
    int64_t stock = DEFAULT_STOCK, port = 8080;
    bool json = false;
    const flag flags[] = {
        {"lock", "MODE", "off, local, v1 to v6, on or atomic", .text = &lock},
        {"stock", "N", "units of " SKU, .number = &stock, .min = 0, .max = MOST_UNITS},
        {"port", "N", "the first port, where free; 0 for any", .number = &port, .min = 0,
         .max = UINT16_MAX - RIG_MOST_INSTANCES},
        SHOP_FLAGS(choice),
        {"json", NULL, "print the addresses as JSON, once the shop is open", .on = &json},
        {0},
    };
    const flag_set set = {
        .command = "stocklock up",
        .about = "Keeps a private shop running on loopback until Ctrl-C, and prints curl lines to\n"
                 "try. Each run has a new store, which is removed at the end.",
        .flags = flags};
    flags_parse(&set, argc, argv);
    const matrix_mode *mode = options_one_mode(&set, lock);
    bool redis_store = options_store_is_redis(&set, choice.store);

    rig *r = rig_open();
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    rig_shop_options options = options_for_shop(r, &choice, redis_store, mode->name);
    options.first_port = (int)port;
    rig_shop *shop = rig_shop_start(r, &options);
    rig_put_stock(shop->instances[0], SKU, stock);
    if (json)
        print_as_json(shop, stock);
    else
        print_invitation(shop, stock);
    fflush(stdout);

    int status = keep_open(shop, &signals);
    rig_close(r);
    return status;
}
