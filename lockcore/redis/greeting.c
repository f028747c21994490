/* What a fresh connection says before it carries commands. */
#include "lockcore/redis/client.h"

bool redis_greeting_refused(redis_link *link, const redisReply *reply)
{
    redis_refusal refusal = redis_refusal_in(reply);
    if (refusal == REDIS_REFUSAL_LATER) {
        /* Loading or busy: like a silent server, it is worth waiting for. */
        redis_link_fail(link, REDIS_FAULT_SILENT, reply->str);
        return true;
    }
    /* NOPERM is about one command; the other refusals of access are about all. */
    if (refusal != REDIS_REFUSAL_ACCESS || strncmp(reply->str, "NOPERM", 6) == 0)
        return false;
    const char *problem = reply->str;
    if (strncmp(problem, "NOAUTH", 6) == 0)
        problem = link->job == REDIS_LINK_SCOUT && link->client->shape == REDIS_SENTINEL
                      ? "it needs a password; add ?sentinel_password=... to the URL"
                      : "it needs a password, and the URL has none";
    else if (strncmp(problem, "WRONGPASS", 9) == 0)
        problem = "the user or password is wrong, or the user is disabled";
    redis_link_fail(link, REDIS_FAULT_DENIED, problem);
    return true;
}

static void on_auth(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    /* Other errors are not quoted: "unknown command" repeats the arguments. */
    if (reply->type == REDIS_REPLY_ERROR && !redis_greeting_refused(link, reply))
        redis_link_fail(link, REDIS_FAULT_DENIED, "it takes no password, but the URL has one");
}

static void on_select(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    if (reply->type != REDIS_REPLY_ERROR || redis_greeting_refused(link, reply))
        return;
    cause why;
    cause_set(&why, "cannot use database %d: %s", link->client->url.db, reply->str);
    redis_link_fail(link, REDIS_FAULT_DENIED, why.text);
}

/* Any other error means a single server, or a Cluster that its first MOVED will give away. */
static void on_slots(redis_link *link, const redisReply *reply, void *context)
{
    (void)context;
    if (redis_greeting_refused(link, reply))
        return;
    link->client->shape_known = true;
    redis_take_slot_map(link, reply);
}

static void log_in(redis_link *link, const redis_login *login)
{
    if (login->user[0] != '\0')
        REDIS_LINK_ASK(link, on_auth, NULL, redis_text("AUTH"), redis_text(login->user),
                       redis_text(login->password));
    else if (login->password[0] != '\0')
        REDIS_LINK_ASK(link, on_auth, NULL, redis_text("AUTH"), redis_text(login->password));
}

void redis_greet(redis_link *link)
{
    const redis_client *client = link->client;
    bool sentinel = link->job == REDIS_LINK_SCOUT && client->shape == REDIS_SENTINEL;
    log_in(link, sentinel ? &client->url.sentinel_login : &client->url.login);
    if (link->job != REDIS_LINK_COMMANDS)
        return;
    char digits[REDIS_DIGITS];
    if (client->url.db != 0)
        REDIS_LINK_ASK(link, on_select, NULL, redis_text("SELECT"),
                       redis_number(digits, client->url.db));
    link->role_question = REDIS_ASK_ROLE;
    redis_ask_role(link);
    if (!client->shape_known)
        REDIS_LINK_ASK(link, on_slots, NULL, redis_text("CLUSTER"), redis_text("SLOTS"));
}
