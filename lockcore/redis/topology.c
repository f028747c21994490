#include "lockcore/redis/topology.h"

/* CRC-16/XMODEM, a byte at a time. */
static uint16_t checksum(redis_arg text)
{
    unsigned sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned top = ((sum >> 8) ^ (unsigned char)text.data[i]) & 0xff;
        top ^= top >> 4;
        sum = (sum << 8) ^ (top << 12) ^ (top << 5) ^ top;
    }
    return (uint16_t)sum;
}

int redis_key_slot(redis_arg key)
{
    const char *open = key.size == 0 ? NULL : memchr(key.data, '{', key.size);
    const char *close = open ? memchr(open, '}', key.size - (size_t)(open - key.data)) : NULL;
    if (close != NULL && close > open + 1)
        key = (redis_arg){open + 1, (size_t)(close - open - 1)};
    return checksum(key) % REDIS_SLOTS;
}

redis_refusal redis_refusal_in(const redisReply *reply)
{
    static const struct {
        const char *start;
        redis_refusal refusal;
    } refusals[] = {
        {"MOVED ", REDIS_REFUSAL_MOVED},        {"ASK ", REDIS_REFUSAL_ASK},
        {"NOSCRIPT ", REDIS_REFUSAL_NO_SCRIPT}, {"TRYAGAIN ", REDIS_REFUSAL_LATER},
        {"LOADING ", REDIS_REFUSAL_LATER},      {"CLUSTERDOWN ", REDIS_REFUSAL_LATER},
        {"BUSY ", REDIS_REFUSAL_LATER},         {"ERR max number of clients", REDIS_REFUSAL_LATER},
        {"READONLY ", REDIS_REFUSAL_REPLICA},   {"MASTERDOWN ", REDIS_REFUSAL_REPLICA},
        {"NOAUTH ", REDIS_REFUSAL_ACCESS},      {"WRONGPASS ", REDIS_REFUSAL_ACCESS},
        {"NOPERM ", REDIS_REFUSAL_ACCESS},      {"DENIED ", REDIS_REFUSAL_ACCESS},
    };
    if (reply->type != REDIS_REPLY_ERROR)
        return REDIS_REFUSAL_NONE;
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (strncmp(reply->str, refusals[i].start, strlen(refusals[i].start)) == 0)
            return refusals[i].refusal;
    return REDIS_REFUSAL_NONE;
}

/* It starts with a plain ERR, in one wording up to Redis 7.0 and in another since. */
bool redis_script_was_forbidden(const redisReply *error)
{
    return strstr(error->str, "The user executing the script") != NULL ||
           strstr(error->str, "ACL failure in script") != NULL;
}

static bool is_array(const redisReply *reply, size_t least)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= least;
}

static bool is_string(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING;
}

static bool is_word(const redisReply *reply, const char *word)
{
    return is_string(reply) && strcmp(reply->str, word) == 0;
}

static bool is_between(const redisReply *reply, long long least, long long most)
{
    return reply->type == REDIS_REPLY_INTEGER && reply->integer >= least && reply->integer <= most;
}

static bool set_endpoint(redis_arg host, int port, const redis_endpoint *asked,
                         redis_endpoint *endpoint)
{
    if (host.size == 0 && asked != NULL)
        host = redis_text(asked->port == 0 ? "localhost" : asked->host);
    bool unknown = host.size == 1 && host.data[0] == '?';
    if (host.size == 0 || unknown || host.size >= sizeof endpoint->host || port == 0 ||
        memchr(host.data, '\0', host.size) != NULL)
        return false;
    memcpy(endpoint->host, host.data, host.size);
    endpoint->host[host.size] = '\0';
    endpoint->port = (uint16_t)port;
    return true;
}

bool redis_parse_redirect(const redisReply *reply, const redis_endpoint *asked, int *slot,
                          redis_endpoint *target)
{
    const char *before_slot = reply->type == REDIS_REPLY_ERROR ? strchr(reply->str, ' ') : NULL;
    const char *before_host = before_slot ? strchr(before_slot + 1, ' ') : NULL;
    const char *colon = before_host ? strrchr(before_host, ':') : NULL;
    int port;
    return colon != NULL &&
           redis_parse_number(before_slot + 1, (size_t)(before_host - before_slot - 1),
                              REDIS_SLOTS - 1, slot) &&
           redis_parse_number(colon + 1, strlen(colon + 1), UINT16_MAX, &port) &&
           set_endpoint((redis_arg){before_host + 1, (size_t)(colon - before_host - 1)}, port,
                        asked, target);
}

bool redis_parse_slot_range(const redisReply *element, redis_slot_range *range)
{
    if (!is_array(element, 3) || !is_between(element->element[0], 0, REDIS_SLOTS - 1) ||
        !is_between(element->element[1], element->element[0]->integer, REDIS_SLOTS - 1))
        return false;
    *range = (redis_slot_range){(int)element->element[0]->integer,
                                (int)element->element[1]->integer, element->elements - 2};
    return true;
}

bool redis_parse_slot_node(const redisReply *element, size_t index, const redis_endpoint *asked,
                           redis_endpoint *node)
{
    if (!is_array(element, index + 3) || !is_array(element->element[index + 2], 2))
        return false;
    const redisReply *host = element->element[index + 2]->element[0];
    const redisReply *port = element->element[index + 2]->element[1];
    if (!is_between(port, 1, UINT16_MAX) || !(is_string(host) || host->type == REDIS_REPLY_NIL))
        return false;
    return set_endpoint((redis_arg){host->str, host->len}, (int)port->integer, asked, node);
}

bool redis_parse_master_address(const redisReply *reply, redis_endpoint *primary)
{
    if (!is_array(reply, 2) || !is_string(reply->element[0]) || !is_string(reply->element[1]))
        return false;
    const redisReply *host = reply->element[0], *digits = reply->element[1];
    int port;
    return redis_parse_number(digits->str, digits->len, UINT16_MAX, &port) &&
           set_endpoint((redis_arg){host->str, host->len}, port, NULL, primary);
}

bool redis_parse_role(const redisReply *reply, redis_role *role)
{
    if (is_string(reply)) {
        role->primary = strstr(reply->str, "\nrole:master") != NULL;
        role->has_replicas = role->primary && strstr(reply->str, ",state=online") != NULL;
        return strstr(reply->str, "\nrole:") != NULL;
    }
    if (!is_array(reply, 1) || !is_string(reply->element[0]))
        return false;
    role->primary = is_word(reply->element[0], "master");
    role->has_replicas = role->primary && is_array(reply, 3) && is_array(reply->element[2], 1);
    return true;
}

bool redis_parse_backlog(const redisReply *reply, bool *kept)
{
    for (size_t i = 0; is_array(reply, i + 2); i += 2) {
        if (is_word(reply->element[i], "replication.backlog")) {
            *kept = !is_between(reply->element[i + 1], 0, 0);
            return true;
        }
    }
    return false;
}

bool redis_is_message(const redisReply *reply)
{
    return is_array(reply, 3) && is_word(reply->element[0], "message") &&
           is_string(reply->element[1]) && is_string(reply->element[2]);
}
