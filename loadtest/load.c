/* stocklock load: one sale against instances that somebody else runs. */
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "loadtest/commands.h"
#include "loadtest/options.h"
#include "loadtest/sale/output.h"

/* A refused URL is never repeated, since it may hold a password. */
static const char *base_url(rig *r, const flag_set *set, const char *typed)
{
    typed = flags_trim(rig_format(r, "%s", typed));
    char *url = rig_format(r, "%s%s", strstr(typed, "://") != NULL ? "" : "http://", typed);
    if (strncasecmp(url, "http://", 7) != 0)
        flags_refuse(set, "a URL must start with http://; give the address behind any TLS proxy");
    for (size_t end = strlen(url); url[end - 1] == '/'; end--)
        url[end - 1] = '\0';
    struct evhttp_uri *uri = evhttp_uri_parse(url);
    const char *host = uri != NULL ? evhttp_uri_get_host(uri) : NULL;
    bool plain = host != NULL && *host != '\0' && strpbrk(url, "@?#") == NULL;
    if (uri != NULL)
        evhttp_uri_free(uri);
    if (!plain)
        flags_refuse(set, "a URL looks like http://127.0.0.1:8080, with no login or query");
    return url;
}

static const char *fresh_sku(rig *r)
{
    uuid_t unique;
    char text[UUID_STR_LEN];
    uuid_generate_random(unique);
    uuid_unparse_lower(unique, text);
    return rig_format(r, "load-%.13s", text);
}

static sale_result load(rig *r, const char *const *urls, int count, const char *token,
                        const sale_plan *plan)
{
    rig_instance *instances[RIG_MOST_INSTANCES];
    cause why;
    for (int i = 0; i < count; i++)
        if ((instances[i] = rig_instance_attach(r, urls[i], token, &why)) == NULL)
            return sale_not_begun(count, plan, &why);
    return sale_run(instances, count, plan);
}

int load_main(int argc, char **argv)
{
    sale_plan plan = {.stock = SALE_KEEP_STOCK, SALE_DEFAULTS};
    bool json = false;
    const flag flags[] = {
        {"sku", "SKU", "really buy this item, instead of a new one", .text = &plan.sku},
        {"stock", "N", "set the item's stock first (100 for a new one)", .number = &plan.stock,
         .min = 0, .max = MOST_UNITS},
        SALE_FLAGS(plan),
        {"json", NULL, "print JSON instead of the table", .on = &json},
        {0},
    };
    const flag_set set = {
        .command = "stocklock load",
        .operands = "URL...",
        .about =
            "Runs a sale against the instances of one shop, or its balancer, then checks what\n"
            "buyers were told against the store. It adds an item of its own and touches no\n"
            "other, unless --sku names one. STOCKLOCK_TOKEN is sent as the bearer token.",
        .flags = flags};
    int first = flags_parse(&set, argc, argv);
    if (plan.sku != NULL)
        plan.sku = options_sku(&set, plan.sku);
    int count = argc - first;
    if (count < 1 || count > RIG_MOST_INSTANCES)
        flags_refuse(&set, "name 1 to %d URLs, such as http://127.0.0.1:8080", RIG_MOST_INSTANCES);

    rig *r = rig_open();
    const char *urls[RIG_MOST_INSTANCES];
    for (int i = 0; i < count; i++)
        urls[i] = base_url(r, &set, argv[first + i]);
    plan.shared = plan.sku != NULL;
    if (!plan.shared) {
        plan.sku = fresh_sku(r);
        plan.stock = plan.stock != SALE_KEEP_STOCK ? plan.stock : DEFAULT_STOCK;
    }

    sale_result result = load(r, urls, count, flags_token(&set, "STOCKLOCK_TOKEN"), &plan);
    if (json)
        print_json(sale_as_json(&result));
    else
        sale_print_table(stdout, &result, 1);
    rig_close(r);
    return (int)result.verdict;
}
