/* Subscriptions, on one connection that is kept up while there are any. */
#include <stdlib.h>

#include "lockcore/redis/client.h"

/* A subscribed connection owes nothing, so only a PING shows that it is dead. An idle client waits
 * for no message, and sends none. */
enum {
    PING_MS = 1000
};

struct redis_channel {
    redis_channel *next;
    redis_subscription subscription;
    bool asked, subscribed;
    char name[];
};

static void deliver_message(void *context, redis_result *result)
{
    const redis_subscription *subscription = context;
    const redisReply *data = result->reply->element[2];
    subscription->on_message(subscription->context, data->str, data->len);
}

static void deliver_state(void *context, redis_result *result)
{
    const redis_subscription *subscription = context;
    if (subscription->on_state != NULL)
        subscription->on_state(subscription->context,
                               result->outcome == REDIS_REPLIED  ? REDIS_SUBSCRIBE_OK
                               : result->outcome == REDIS_DENIED ? REDIS_SUBSCRIBE_DENIED
                                                                 : REDIS_SUBSCRIBE_LOST);
}

void redis_subscriber_message(redis_client *client, redisReply *message)
{
    redis_channel *channel;
    LL_FOREACH (client->subscriber.channels, channel) {
        if (strcmp(channel->name, message->element[1]->str) == 0) {
            redis_announce(client, deliver_message, &channel->subscription, REDIS_REPLIED, message);
            return;
        }
    }
    freeReplyObject(message);
}

void redis_subscriber_closed(redis_client *client)
{
    redis_channel *channel;
    LL_FOREACH (client->subscriber.channels, channel) {
        if (channel->subscribed)
            redis_announce(client, deliver_state, &channel->subscription, REDIS_NOT_RUN, NULL);
        channel->asked = channel->subscribed = false;
    }
}

void redis_subscriber_leave(redis_client *client, const redis_endpoint *endpoint)
{
    redis_link *link = &client->subscriber.link;
    if (!redis_endpoint_equal(&link->transport.endpoint, endpoint))
        return;
    redis_link_close(link, "it is no longer a primary");
    link->retry_at = 0;
}

static void on_subscribe(redis_link *link, const redisReply *reply, void *context)
{
    redis_channel *channel = context;
    if (redis_greeting_refused(link, reply))
        return;
    channel->subscribed = reply->type != REDIS_REPLY_ERROR;
    redis_announce(link->client, deliver_state, &channel->subscription,
                   channel->subscribed ? REDIS_REPLIED : REDIS_DENIED, NULL);
}

static void ping_if_in_use(redis_client *client)
{
    redis_subscriber *subscriber = &client->subscriber;
    if (subscriber->order_seen == client->last_order || subscriber->link.in_flight != NULL ||
        client->now - subscriber->link.quiet_since < PING_MS * NS_PER_MS)
        return;
    subscriber->order_seen = client->last_order;
    REDIS_LINK_ASK(&subscriber->link, NULL, NULL, redis_text("PING"));
}

void redis_subscriber_pump(redis_client *client)
{
    redis_subscriber *subscriber = &client->subscriber;
    redis_link *link = &subscriber->link;
    if (subscriber->channels == NULL)
        return;
    if (link->state == REDIS_LINK_DOWN && client->now < link->retry_at)
        redis_chores_by(client, link->retry_at);
    else if (link->state == REDIS_LINK_DOWN)
        redis_link_connect(link, &redis_pick_node(client, &subscriber->turn)->endpoint);
    if (link->state != REDIS_LINK_READY)
        return;
    redis_channel *channel;
    LL_FOREACH (subscriber->channels, channel) {
        if (!channel->asked)
            REDIS_LINK_ASK(link, on_subscribe, channel, redis_text("SUBSCRIBE"),
                           redis_text(channel->name));
        channel->asked = true;
    }
    ping_if_in_use(client);
}

bool redis_subscribe(redis_client *client, const redis_subscription *subscription)
{
    size_t size = strlen(subscription->channel) + 1;
    redis_channel *channel = calloc(1, sizeof *channel + size);
    if (channel == NULL)
        return false;
    channel->subscription = *subscription;
    channel->subscription.channel = memcpy(channel->name, subscription->channel, size);
    pthread_mutex_lock(&client->mutex);
    LL_PREPEND(client->subscriber.channels, channel);
    pthread_mutex_unlock(&client->mutex);
    redis_flush(client);
    return true;
}

void redis_subscriber_free(redis_client *client)
{
    redis_channel *channel, *next;
    LL_FOREACH_SAFE (client->subscriber.channels, channel, next)
        free(channel);
}
