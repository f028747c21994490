/* Whatever a server sends, the parsers give only slots and endpoints that are safe to use. */
#include <stdlib.h>

#include "lockcore/redis/topology.h"

static const redis_endpoint asked = {"asked", 6379};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool is_usable(const redis_endpoint *endpoint)
{
    return endpoint->port != 0 && endpoint->host[0] != '\0' &&
           strnlen(endpoint->host, sizeof endpoint->host) < sizeof endpoint->host;
}

static void parse_every_way(const redisReply *reply)
{
    redis_endpoint endpoint;
    redis_slot_range range;
    redis_role role;
    int slot;
    require(redis_refusal_in(reply) == REDIS_REFUSAL_NONE || reply->type == REDIS_REPLY_ERROR);
    if (redis_parse_redirect(reply, &asked, &slot, &endpoint))
        require(slot >= 0 && slot < REDIS_SLOTS && is_usable(&endpoint));
    if (redis_parse_slot_range(reply, &range)) {
        require(range.first >= 0 && range.first <= range.last && range.last < REDIS_SLOTS);
        for (size_t i = 0; i < range.node_count; i++)
            require(!redis_parse_slot_node(reply, i, &asked, &endpoint) || is_usable(&endpoint));
    }
    require(!redis_parse_master_address(reply, &endpoint) || is_usable(&endpoint));
    redis_parse_backlog(reply, &(bool){false});
    require(!redis_parse_role(reply, &role) || role.primary || !role.has_replicas);
    require(!redis_is_message(reply) || reply->element[2]->str != NULL);
}

/* hiredis allocates for the length that an array claims, before any element has come. */
static bool claims_huge_array(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t digits = 0;
        while (data[i] == '*' && i + digits + 1 < size && data[i + digits + 1] >= '0' &&
               data[i + digits + 1] <= '9')
            digits++;
        if (digits > 4)
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int slot = redis_key_slot((redis_arg){(const char *)data, size});
    require(slot >= 0 && slot < REDIS_SLOTS);
    if (claims_huge_array(data, size))
        return 0;
    redisReader *reader = redisReaderCreate();
    void *reply = NULL;
    redisReaderFeed(reader, (const char *)data, size);
    while (redisReaderGetReply(reader, &reply) == REDIS_OK && reply != NULL) {
        parse_every_way(reply);
        freeReplyObject(reply);
    }
    redisReaderFree(reader);
    return 0;
}
