/* Who may call. Pure; any thread may call. */
#ifndef SERVICE_HTTP_ACCESS_H
#define SERVICE_HTTP_ACCESS_H

#include "service/config.h"
#include "service/http/address.h"
#include "service/http/headers.h"

typedef enum {
    ACCESS_LOOPBACK, /* programs on this machine, but no web page in its browser */
    ACCESS_TOKEN,    /* whoever has the token, which no foreign page can make a browser send */
    ACCESS_OPEN      /* --no-auth beyond loopback: any program, but still no web page */
} access_kind;

typedef struct {
    access_kind kind;
    const char *token;    /* ACCESS_TOKEN */
    const char *own_host; /* ACCESS_LOOPBACK: the name in --listen */
} access_policy;

/* Fails if the settings would expose the shop by accident. `out` points into both arguments. */
bool access_policy_choose(const config *settings, const listen_address *address, access_policy *out,
                          cause *why);

/* For the log. */
const char *access_policy_describe(const access_policy *self);

bool access_check(const access_policy *self, const headers *sent, problem *refusal);

#endif
