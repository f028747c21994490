#include "service/http/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

bool access_policy_choose(const config *settings, const listen_address *address, access_policy *out,
                          cause *why)
{
    *out = (access_policy){.token = settings->token, .own_host = address->host};
    if (settings->token != NULL) {
        out->kind = ACCESS_TOKEN;
    } else if (listen_address_is_loopback(address)) {
        out->kind = ACCESS_LOOPBACK;
    } else if (settings->no_auth) {
        out->kind = ACCESS_OPEN;
    } else {
        cause_set(why,
                  "--listen %s is open to other machines: set STOCKLOCK_TOKEN, or pass --no-auth "
                  "if something in front checks who calls",
                  settings->listen);
        return false;
    }
    return true;
}

const char *access_policy_describe(const access_policy *self)
{
    static const char *const DESCRIPTIONS[] = {[ACCESS_LOOPBACK] = "this machine only",
                                               [ACCESS_TOKEN] = "by token",
                                               [ACCESS_OPEN] = "without a token"};
    return DESCRIPTIONS[self->kind];
}

/* If `value` starts with `prefix`, in any case, removes it. */
static bool skip_prefix(header_value *value, const char *prefix)
{
    size_t length = strlen(prefix);
    if (value->length < length || strncasecmp(value->text, prefix, length) != 0)
        return false;
    *value = (header_value){value->text + length, value->length - length};
    return true;
}

static bool check_token(const char *token, header_value sent, problem *refusal)
{
    if (!skip_prefix(&sent, "Bearer "))
        return problem_set(refusal, PROBLEM_UNAUTHORIZED,
                           "send the header 'Authorization: Bearer TOKEN'");
    while (skip_prefix(&sent, " "))
        continue;
    if (sent.length != strlen(token) || CRYPTO_memcmp(sent.text, token, sent.length) != 0)
        return problem_set(refusal, PROBLEM_UNAUTHORIZED, "the bearer token is wrong");
    return true;
}

/* Only names that no outside DNS server can point here. */
static bool names_this_machine(const access_policy *self, header_value authority)
{
    char name[256];
    if (authority.length >= sizeof name)
        return false;
    memcpy(name, authority.text, authority.length);
    name[authority.length] = '\0';
    char *port = strrchr(name, ':');
    if (port != NULL && strchr(port, ']') == NULL)
        *port = '\0';

    struct in_addr number;
    if (inet_pton(AF_INET, name, &number) == 1)
        return ntohl(number.s_addr) >> 24 == IN_LOOPBACKNET;
    const char *last_dot = strrchr(name, '.');
    return strcasecmp(last_dot == NULL ? name : last_dot + 1, "localhost") == 0 ||
           strcmp(name, "[::1]") == 0 || strcasecmp(name, self->own_host) == 0;
}

/* Matching the Host is not enough: a page that points its own name at this machine does that. */
static bool is_own_origin(const access_policy *self, header_value origin, header_value host)
{
    return skip_prefix(&origin, "http://") && host.text != NULL && origin.length == host.length &&
           strncasecmp(origin.text, host.text, host.length) == 0 &&
           names_this_machine(self, origin);
}

static int shown(header_value value)
{
    return value.length < 100 ? (int)value.length : 100;
}

bool access_check(const access_policy *self, const headers *sent, problem *refusal)
{
    if (self->kind == ACCESS_TOKEN)
        return check_token(self->token, sent->values[HEADER_AUTHORIZATION], refusal);

    header_value host = sent->values[HEADER_HOST], origin = sent->values[HEADER_ORIGIN],
                 site = sent->values[HEADER_FETCH_SITE];
    if (self->kind == ACCESS_LOOPBACK && host.text != NULL && !names_this_machine(self, host))
        return problem_set(refusal, PROBLEM_FOREIGN_ORIGIN,
                           "Host '%.*s' is not this machine; call localhost, or set "
                           "STOCKLOCK_TOKEN to serve other names",
                           shown(host), host.text);
    if (origin.text != NULL && !is_own_origin(self, origin, host))
        return problem_set(refusal, PROBLEM_FOREIGN_ORIGIN,
                           "a web page at Origin '%.*s' may not call this service", shown(origin),
                           origin.text);
    if (site.text != NULL && !header_is(site, "none") && !header_is(site, "same-origin"))
        return problem_set(refusal, PROBLEM_FOREIGN_ORIGIN,
                           "Sec-Fetch-Site says that another site sent this request; type the "
                           "address yourself");
    return true;
}
