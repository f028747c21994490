#include "loadtest/rig/shop.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "loadtest/rig/internal.h"

static const char *authorization_in(rig *r, const char *const *environment)
{
    static const char variable[] = "STOCKLOCK_TOKEN=";
    for (; environment != NULL && *environment != NULL; environment++)
        if (strncmp(*environment, variable, strlen(variable)) == 0)
            return rig_format(r, "Bearer %s", *environment + strlen(variable));
    return NULL;
}

static rig_instance *launch(rig *r, int port, const char *const *flags,
                            const char *const *environment)
{
    rig_instance *instance = rig_allocate(r, sizeof *instance);
    const char *address = rig_format(r, "127.0.0.1:%d", port);
    *instance =
        (rig_instance){.rig = r,
                       .url = rig_format(r, "http://%s", address),
                       .address = "127.0.0.1",
                       .port = port,
                       .authorization = authorization_in(r, environment),
                       .arguments = rig_join(r, RIG_LIST("stocklockd", "--listen", address), flags),
                       .environment = rig_join(r, environment, NULL)};
    instance->process = rig_spawn(r, instance->arguments, instance->environment);
    return instance;
}

static bool comes_to_serve(rig_instance *instance)
{
    return rig_await_text(instance->process, "listening on http://");
}

static rig_instance *await_serving(rig_instance *instance)
{
    if (!comes_to_serve(instance))
        rig_fail("stocklockd did not start:\n%s", rig_errors(instance->process));
    return instance;
}

rig_instance *rig_instance_attach(rig *r, const char *url, const char *token, cause *why)
{
    const rig_reply *reply =
        rig_http(r, (rig_request){.url = url, .path = "/healthz", .timeout_ms = 10000});
    if (reply->status == 0) {
        cause_set(why, "%s does not answer: %s", url, reply->body);
        return NULL;
    }
    rig_instance *instance = rig_allocate(r, sizeof *instance);
    instance->rig = r;
    instance->url = rig_format(r, "%s", url);
    instance->address = reply->peer;
    instance->authorization = token != NULL ? rig_format(r, "Bearer %s", token) : NULL;
    return instance;
}

void rig_instance_restart(rig_instance *instance)
{
    rig_kill(instance->process);
    instance->process = rig_spawn(instance->rig, instance->arguments, instance->environment);
    await_serving(instance);
}

static rig_instance *launch_in(rig_shop *shop, int wanted_port, const char *const *flags)
{
    rig *r = shop->rig;
    const char *const *shared = rig_join(
        r, RIG_LIST("--lock", shop->lock, "--redis", shop->redis_url, "--store", shop->store),
        shop->flags);
    return launch(r, rig_port_near(r, wanted_port), rig_join(r, shared, flags), shop->environment);
}

static rig_instance *add(rig_shop *shop, int wanted_port, const char *const *flags)
{
    if (shop->count == RIG_MOST_INSTANCES)
        rig_fail("a shop has at most %d instances", RIG_MOST_INSTANCES);
    return shop->instances[shop->count++] = launch_in(shop, wanted_port, flags);
}

rig_instance *rig_shop_add(rig_shop *shop, const char *const *flags)
{
    return await_serving(add(shop, 0, flags));
}

rig_shop *rig_shop_start(rig *r, const rig_shop_options *options)
{
    rig_shop_options chosen = options != NULL ? *options : (rig_shop_options){0};
    rig_shop *shop = rig_allocate(r, sizeof *shop);
    if (chosen.redis_url == NULL) {
        shop->redis = rig_redis_start(r, NULL);
        chosen.redis_url = rig_redis_url(shop->redis);
    }
    if (chosen.store == NULL && chosen.redis_store) {
        shop->store_redis = rig_redis_start(r, &(rig_redis_options){.durable = true});
        chosen.store = rig_redis_url(shop->store_redis);
    } else if (chosen.store == NULL) {
        chosen.store = rig_format(r, "%s.db", rig_unique_path(r, "stock"));
    }
    shop->rig = r;
    shop->lock = rig_format(r, "%s", chosen.lock != NULL ? chosen.lock : "on");
    shop->redis_url = rig_format(r, "%s", chosen.redis_url);
    shop->store = rig_format(r, "%s", chosen.store);
    shop->flags = rig_join(r, chosen.flags, NULL);
    shop->environment = rig_join(r, chosen.environment, NULL);

    for (int i = 0; i < (chosen.instances != 0 ? chosen.instances : 1); i++)
        add(shop, chosen.first_port != 0 ? chosen.first_port + i : 0, NULL);
    for (int i = 0; i < shop->count; i++) {
        /* Unlike a port that the kernel picked, a wanted one can be lost to another program. */
        if (chosen.first_port != 0 && !comes_to_serve(shop->instances[i]))
            shop->instances[i] = launch_in(shop, 0, NULL);
        await_serving(shop->instances[i]);
    }
    return shop;
}

static rig_request request_to(rig_instance *instance, const char *method, const char *path,
                              const char *body)
{
    rig_request request = {.method = method, .url = instance->url, .path = path, .body = body};
    if (instance->authorization != NULL) {
        const char *header =
            rig_format(instance->rig, "Authorization: %s", instance->authorization);
        request.headers = rig_join(instance->rig, RIG_LIST(header), NULL);
    }
    return request;
}

const rig_reply *rig_call(rig_instance *instance, const char *method, const char *path,
                          const char *body)
{
    return rig_http(instance->rig, request_to(instance, method, path, body));
}

rig_pending *rig_call_start(rig_instance *instance, const char *method, const char *path,
                            const char *body)
{
    return rig_http_start(instance->rig, request_to(instance, method, path, body));
}

const char *rig_escape(rig *r, const char *text)
{
    char *escaped = rig_need(curl_easy_escape(NULL, text, 0));
    rig_defer(r, curl_free, escaped);
    return escaped;
}

void rig_put_stock(rig_instance *instance, const char *sku, int64_t quantity)
{
    const char *escaped = rig_escape(instance->rig, sku);
    const rig_reply *reply =
        rig_call(instance, "PUT", rig_format(instance->rig, "/stock/%s", escaped),
                 rig_format(instance->rig, "{\"quantity\":%" PRId64 "}", quantity));
    if (reply->status != 200 && reply->status != 201)
        rig_fail("cannot stock %s: %d %s", sku, reply->status, reply->body);
    rig_reply_free(reply);
}

double rig_metric_in(const char *page, const char *name)
{
    size_t length = strlen(name);
    double sum = 0;
    bool found = false;
    for (const char *line = page, *end; *line != '\0'; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *value = memrchr(line, ' ', (size_t)(end - line));
        if (value != NULL && strncmp(line, name, length) == 0 &&
            (line[length] == ' ' || line[length] == '{')) {
            sum += strtod(value, NULL);
            found = true;
        }
    }
    return found ? sum : -1;
}

double rig_metric(rig_instance *instance, const char *name)
{
    const rig_reply *reply = rig_call(instance, "GET", "/metrics", NULL);
    double value = rig_metric_in(reply->body, name);
    rig_reply_free(reply);
    return value;
}

double rig_shop_metric(rig_shop *shop, const char *name)
{
    double sum = 0;
    for (int i = 0; i < shop->count; i++) {
        double value = rig_metric(shop->instances[i], name);
        sum += value > 0 ? value : 0;
    }
    return sum;
}
