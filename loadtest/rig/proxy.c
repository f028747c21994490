#include "loadtest/rig/proxy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "loadtest/rig/internal.h"
#include "loadtest/rig/link.h"

typedef struct rule {
    rig_fault fault;
    bool spent;
    struct rule *next;
} rule;

typedef struct counter {
    char *holding;
    int64_t requests;
    struct counter *next;
} counter;

struct rig_proxy {
    const char *url;
    int port, listener, bell;
    pthread_t thread;

    pthread_mutex_t mutex; /* the thread holds it except in poll() */
    int target_port;
    bool cut, silent, closing;
    proxy_link *links;
    rule *rules;
    counter *counters;
    int64_t hits;
};

static const rig_fault *judge(void *context, rig_direction direction, const link_message *message,
                              const link_message *request)
{
    rig_proxy *proxy = context;
    if (direction == RIG_REQUEST)
        for (counter *count = proxy->counters; count != NULL; count = count->next)
            count->requests += link_message_holds(message, count->holding);
    if (strncmp(message->bytes, "-NOSCRIPT", 9) == 0)
        return NULL;
    for (rule *each = proxy->rules; each != NULL; each = each->next) {
        const rig_fault *fault = &each->fault;
        if (!each->spent && fault->direction == direction &&
            (link_message_holds(message, fault->holding) ||
             link_message_holds(request, fault->holding))) {
            each->spent = !fault->every;
            proxy->hits++;
            return fault;
        }
    }
    return NULL;
}

/* Accepts and advances every link; returns how many of `*waits` it filled. */
static size_t advance(rig_proxy *proxy, struct pollfd **waits, int64_t *wake_at)
{
    for (int client; (client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        proxy_link *link = link_open(client, proxy->target_port);
        DL_APPEND(proxy->links, link);
    }
    proxy_link *link, *next;
    size_t links;
    DL_COUNT(proxy->links, link, links);
    *waits = rig_need(realloc(*waits, (2 + 2 * links) * sizeof **waits));
    (*waits)[0] = (struct pollfd){.fd = proxy->bell, .events = POLLIN};
    (*waits)[1] = (struct pollfd){.fd = proxy->cut ? -1 : proxy->listener, .events = POLLIN};
    size_t filled = 2;
    DL_FOREACH_SAFE (proxy->links, link, next) {
        if (link_advance(link, judge, proxy, proxy->silent, *waits + filled, wake_at)) {
            filled += 2;
        } else {
            DL_DELETE(proxy->links, link);
            link_close(link);
        }
    }
    return filled;
}

static void *serve(void *argument)
{
    rig_proxy *proxy = argument;
    struct pollfd *waits = NULL;
    pthread_mutex_lock(&proxy->mutex);
    while (!proxy->closing) {
        int64_t wake_at = CLOCK_NEVER;
        size_t count = advance(proxy, &waits, &wake_at);
        pthread_mutex_unlock(&proxy->mutex);
        if (poll(waits, count, clock_ms_until(wake_at)) > 0 && waits[0].revents != 0)
            eventfd_read(proxy->bell, &(eventfd_t){0});
        pthread_mutex_lock(&proxy->mutex);
    }
    pthread_mutex_unlock(&proxy->mutex);
    free(waits);
    return NULL;
}

static void unlock_and_wake(rig_proxy *proxy)
{
    pthread_mutex_unlock(&proxy->mutex);
    eventfd_write(proxy->bell, 1);
}

static void free_rules(rig_proxy *proxy)
{
    for (rule *each; (each = proxy->rules) != NULL; free(each))
        proxy->rules = each->next;
}

static void stop(void *argument)
{
    rig_proxy *proxy = argument;
    pthread_mutex_lock(&proxy->mutex);
    proxy->closing = true;
    unlock_and_wake(proxy);
    pthread_join(proxy->thread, NULL);
    for (proxy_link *link; (link = proxy->links) != NULL; link_close(link))
        proxy->links = link->next;
    for (counter *count; (count = proxy->counters) != NULL; free(count)) {
        proxy->counters = count->next;
        free(count->holding);
    }
    free_rules(proxy);
    close(proxy->listener);
    close(proxy->bell);
    pthread_mutex_destroy(&proxy->mutex);
}

static void start_listening(rig_proxy *proxy)
{
    if (listen(proxy->listener, SOMAXCONN) != 0)
        rig_fail("the proxy cannot listen on port %d: %s", proxy->port, strerror(errno));
}

rig_proxy *rig_proxy_start(rig *r, int target_port)
{
    rig_proxy *proxy = rig_allocate(r, sizeof *proxy);
    pthread_mutex_init(&proxy->mutex, NULL);
    proxy->target_port = target_port;
    proxy->port = rig_port(r);
    proxy->url = rig_format(r, "redis://127.0.0.1:%d", proxy->port);
    proxy->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    proxy->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(proxy->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    struct sockaddr_in address = rig_loopback(proxy->port);
    if (proxy->bell < 0 || bind(proxy->listener, (struct sockaddr *)&address, sizeof address) != 0)
        rig_fail("cannot start the proxy: %s", strerror(errno));
    start_listening(proxy);
    int error = pthread_create(&proxy->thread, NULL, serve, proxy);
    if (error != 0)
        rig_fail("cannot start the proxy's thread: %s", strerror(error));
    rig_defer(r, stop, proxy);
    return proxy;
}

const char *rig_proxy_url(const rig_proxy *proxy)
{
    return proxy->url;
}

int rig_proxy_port(const rig_proxy *proxy)
{
    return proxy->port;
}

void rig_proxy_retarget(rig_proxy *proxy, int target_port)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->target_port = target_port;
    pthread_mutex_unlock(&proxy->mutex);
}

void rig_proxy_cut(rig_proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->cut = true;
    shutdown(proxy->listener, SHUT_RDWR); /* stops listening, and keeps the port */
    for (proxy_link *link = proxy->links; link != NULL; link = link->next)
        link_hang_up(link);
    unlock_and_wake(proxy);
}

int rig_proxy_cut_subscribers(rig_proxy *proxy)
{
    int count = 0;
    pthread_mutex_lock(&proxy->mutex);
    for (proxy_link *link = proxy->links; link != NULL; link = link->next) {
        if (link->subscribed && !link->flows[RIG_REQUEST].ended) {
            link_hang_up(link);
            count++;
        }
    }
    unlock_and_wake(proxy);
    return count;
}

void rig_proxy_silence(rig_proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->silent = true;
    unlock_and_wake(proxy);
}

void rig_proxy_restore(rig_proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    start_listening(proxy);
    proxy->cut = proxy->silent = false;
    free_rules(proxy);
    for (proxy_link *link = proxy->links; link != NULL; link = link->next)
        link_restore(link);
    unlock_and_wake(proxy);
}

void rig_proxy_add(rig_proxy *proxy, rig_fault fault)
{
    const char *holding = fault.holding != NULL ? fault.holding : "";
    size_t size = strlen(holding) + 1;
    rule *added = rig_need(calloc(1, sizeof *added + size));
    added->fault = fault;
    added->fault.holding = memcpy(added + 1, holding, size);
    pthread_mutex_lock(&proxy->mutex);
    LL_APPEND(proxy->rules, added);
    pthread_mutex_unlock(&proxy->mutex);
}

int64_t rig_proxy_hits(rig_proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    int64_t hits = proxy->hits;
    pthread_mutex_unlock(&proxy->mutex);
    return hits;
}

int64_t rig_proxy_count(rig_proxy *proxy, const char *holding)
{
    pthread_mutex_lock(&proxy->mutex);
    counter *count = proxy->counters;
    while (count != NULL && strcmp(count->holding, holding) != 0)
        count = count->next;
    if (count == NULL) {
        count = rig_need(calloc(1, sizeof *count));
        count->holding = rig_need(strdup(holding));
        LL_PREPEND(proxy->counters, count);
    }
    int64_t requests = count->requests;
    pthread_mutex_unlock(&proxy->mutex);
    return requests;
}

int rig_proxy_links(rig_proxy *proxy)
{
    int count = 0;
    pthread_mutex_lock(&proxy->mutex);
    for (const proxy_link *link = proxy->links; link != NULL; link = link->next)
        count += !link->flows[RIG_REQUEST].ended;
    pthread_mutex_unlock(&proxy->mutex);
    return count;
}
