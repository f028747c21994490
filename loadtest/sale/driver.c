#include "loadtest/sale/driver.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/clock.h"

#define ORDER_LINE "{\"sku\":%s,\"quantity\":%" PRId64 "}"

enum {
    LARGEST_REPLY = 64 * 1024,
    SPARE_DESCRIPTORS = 64
};

typedef struct {
    const char *address, *authority, *base_path, *authorization;
    uint16_t port;
} target;

typedef struct {
    const char *json, *in_path;
} sku_forms;

typedef struct {
    const driver_plan *plan;
    history *told;
    rig *rig;
    struct event_base *events;
    target *targets;
    sku_forms *skus;
    char key_prefix[UUID_STR_LEN];
    int buyers_left;
} driver;

typedef struct {
    driver *driver;
    int number;
    struct event *wake;
    struct evhttp_connection **connections; /* one for each target, made when first used */
    history_entry ask;
} buyer;

static struct timeval as_timeval(int64_t ms)
{
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

/* Always through the event loop: a failed connect calls back at once, and would recurse. */
static void plan_next(buyer *self, const history_entry *last)
{
    driver *run = self->driver;
    const driver_plan *plan = run->plan;
    driver_step step = {0};
    if (!plan->workload(plan->workload_context, self->number, last, &step) ||
        clock_after_ms(step.delay_ms) >= plan->stop_at) {
        if (--run->buyers_left == 0)
            event_base_loopexit(run->events, NULL);
        return;
    }
    self->ask = step.ask;
    struct timeval delay = as_timeval(step.delay_ms);
    if (step.delay_ms > 0)
        event_add(self->wake, &delay);
    else
        event_active(self->wake, EV_TIMEOUT, 0);
}

static void read_order_reply(struct evhttp_request *request, const history *told,
                             history_entry *done)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    evbuffer_add(body, "", 1);
    cJSON *json = rig_json_parse(rig_need(evbuffer_pullup(body, -1)));
    if (uuid_parse(rig_json_text(json, "id"), done->id) != 0)
        uuid_clear(done->id);
    done->second_was_short = done->status == STATUS_OUT_OF_STOCK &&
                             strcmp(rig_json_text(json, "sku"), told->skus[done->second_item]) == 0;
    done->replayed = evhttp_find_header(evhttp_request_get_input_headers(request),
                                        "Idempotent-Replayed") != NULL;
    cJSON_Delete(json);
}

/* libevent passes no request when a connection fails under it, and one with no status when there
 * never was a connection. */
static void on_answer(struct evhttp_request *request, void *argument)
{
    buyer *self = argument;
    history_entry done = self->ask;
    done.answered_at = clock_now();
    done.status = STATUS_NO_ANSWER;
    if (request != NULL) {
        int status = evhttp_request_get_response_code(request);
        done.status = status == 0 ? STATUS_NOT_SENT : (uint16_t)status;
        bool short_cart = status == STATUS_OUT_OF_STOCK && done.second_quantity != 0;
        if (done.kind == ASK_ORDER && (status == 201 || status == 504 || short_cart))
            read_order_reply(request, self->driver->told, &done);
    }
    history_add(self->driver->told, &done);
    plan_next(self, &done);
}

static struct evhttp_connection *connection_to(buyer *self, uint16_t instance)
{
    if (self->connections[instance] == NULL) {
        const driver *run = self->driver;
        const target *to = &run->targets[instance];
        struct evhttp_connection *connection =
            rig_need(evhttp_connection_base_new(run->events, NULL, to->address, to->port));
        struct timeval timeout = as_timeval(run->plan->timeout_ms);
        evhttp_connection_set_timeout_tv(connection, &timeout);
        evhttp_connection_set_max_headers_size(connection, LARGEST_REPLY);
        evhttp_connection_set_max_body_size(connection, LARGEST_REPLY);
        self->connections[instance] = connection;
    }
    return self->connections[instance];
}

/* Fills in the body, and returns the path, which the caller frees. */
static char *compose(const driver *run, const history_entry *ask, struct evbuffer *body)
{
    const char *base = run->targets[ask->instance].base_path;
    const sku_forms *sku = &run->skus[ask->item];
    char *path, id[UUID_STR_LEN];
    int length;
    if (ask->kind == ASK_ORDER) {
        if (ask->second_quantity == 0)
            evbuffer_add_printf(body, ORDER_LINE, sku->json, ask->quantity);
        else
            evbuffer_add_printf(body, "{\"items\":[" ORDER_LINE "," ORDER_LINE "]}", sku->json,
                                ask->quantity, run->skus[ask->second_item].json,
                                ask->second_quantity);
        length = asprintf(&path, "%s/orders", base);
    } else if (ask->kind == ASK_ADJUST) {
        evbuffer_add_printf(body, "{\"delta\":%" PRId64 "}", ask->quantity);
        length = asprintf(&path, "%s/stock/%s/adjust", base, sku->in_path);
    } else {
        uuid_unparse_lower(ask->id, id);
        length = asprintf(&path, "%s/orders/%s/cancel", base, id);
    }
    return rig_need(length >= 0 ? path : NULL);
}

static void on_wake(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    buyer *self = argument;
    const driver *run = self->driver;
    const target *to = &run->targets[self->ask.instance];
    struct evhttp_request *request = rig_need(evhttp_request_new(on_answer, self));
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Host", to->authority);
    evhttp_add_header(headers, "Content-Type", "application/json");
    if (to->authorization != NULL)
        evhttp_add_header(headers, "Authorization", to->authorization);
    if (self->ask.key != 0) {
        char key[64];
        snprintf(key, sizeof key, "%s-%" PRIu64, run->key_prefix, self->ask.key);
        evhttp_add_header(headers, "Idempotency-Key", key);
    }
    char *path = compose(run, &self->ask, evhttp_request_get_output_buffer(request));
    if (self->ask.kind == ASK_ORDER)
        uuid_clear(self->ask.id);
    self->ask.sent_at = clock_now();
    if (evhttp_make_request(connection_to(self, self->ask.instance), request, EVHTTP_REQ_POST,
                            path) != 0)
        rig_fail("cannot make a request to %s", to->authority);
    free(path);
}

static void on_tick(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    const driver *run = argument;
    if (run->plan->tick != NULL)
        run->plan->tick(run->plan->tick_context, run->told);
}

static target target_of(rig *r, const rig_instance *instance)
{
    struct evhttp_uri *uri = evhttp_uri_parse(instance->url);
    if (uri == NULL || evhttp_uri_get_host(uri) == NULL)
        rig_fail("cannot make sense of the URL %s", instance->url);
    int port = evhttp_uri_get_port(uri) >= 0 ? evhttp_uri_get_port(uri) : 80;
    target result = {.address = instance->address,
                     .port = (uint16_t)port,
                     .authority = rig_format(r, "%s:%d", evhttp_uri_get_host(uri), port),
                     .base_path = rig_format(r, "%s", evhttp_uri_get_path(uri)),
                     .authorization = instance->authorization};
    evhttp_uri_free(uri);
    return result;
}

static sku_forms forms_of(rig *r, const char *sku)
{
    cJSON *string = rig_need(cJSON_CreateString(sku));
    char *json = rig_need(cJSON_PrintUnformatted(string));
    cJSON_Delete(string);
    rig_defer(r, cJSON_free, json);
    return (sku_forms){json, rig_escape(r, sku)};
}

static void allow_descriptors(int buyers)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < (rlim_t)buyers + SPARE_DESCRIPTORS)
        rig_fail("%d buyers need more open files than the %ju allowed (ulimit -Hn)", buyers,
                 (uintmax_t)limit.rlim_max);
}

static void prepare(driver *run)
{
    const driver_plan *plan = run->plan;
    signal(SIGPIPE, SIG_IGN);
    allow_descriptors(plan->buyers);
    run->events = rig_need(event_base_new());
    run->targets = rig_allocate(run->rig, (size_t)plan->instance_count * sizeof *run->targets);
    for (int i = 0; i < plan->instance_count; i++)
        run->targets[i] = target_of(run->rig, plan->instances[i]);
    run->skus = rig_allocate(run->rig, run->told->sku_count * sizeof *run->skus);
    for (size_t i = 0; i < run->told->sku_count; i++)
        run->skus[i] = forms_of(run->rig, run->told->skus[i]);
    uuid_t unique;
    uuid_generate_random(unique);
    uuid_unparse_lower(unique, run->key_prefix);
}

void driver_run(const driver_plan *plan, history *told)
{
    driver run = {
        .plan = plan, .told = told, .rig = plan->instances[0]->rig, .buyers_left = plan->buyers};
    prepare(&run);
    buyer *buyers = rig_need(calloc((size_t)plan->buyers, sizeof *buyers));
    for (int i = 0; i < plan->buyers; i++) {
        buyers[i] =
            (buyer){.driver = &run,
                    .number = i,
                    .wake = rig_need(evtimer_new(run.events, on_wake, &buyers[i])),
                    .connections = rig_need(calloc((size_t)plan->instance_count, sizeof(void *)))};
        plan_next(&buyers[i], NULL);
    }
    struct event *ticker = rig_need(event_new(run.events, -1, EV_PERSIST, on_tick, &run));
    struct timeval period = as_timeval(100);
    event_add(ticker, &period);

    event_base_dispatch(run.events);

    event_free(ticker);
    for (buyer *each = buyers; each < buyers + plan->buyers; each++) {
        for (int i = 0; i < plan->instance_count; i++)
            if (each->connections[i] != NULL)
                evhttp_connection_free(each->connections[i]);
        free(each->connections);
        event_free(each->wake);
    }
    free(buyers);
    event_base_free(run.events);
}
