/* A TCP proxy that stages network faults between clients and one Redis server. It runs on a thread
 * of this process. A fault is in force when its call returns. See rig.h for the rules.
 *
 * A link is one client connection. As with real TCP, a link never skips or reorders: what follows a
 * delayed message waits behind it, and what follows a dropped one in its direction is lost too. */
#ifndef LOADTEST_RIG_PROXY_H
#define LOADTEST_RIG_PROXY_H

#include "loadtest/rig/rig.h"

typedef struct rig_proxy rig_proxy;

/* Forwards to 127.0.0.1:`target_port`. TLS and replication pass, but not message by message. */
rig_proxy *rig_proxy_start(rig *r, int target_port);
const char *rig_proxy_url(const rig_proxy *proxy); /* redis://127.0.0.1:PORT */
int rig_proxy_port(const rig_proxy *proxy);

/* New links go to another server, as when a name or a balancer moves. */
void rig_proxy_retarget(rig_proxy *proxy, int target_port);

/* Hangs up on every client, and refuses new ones until restored. Delayed requests still arrive. */
void rig_proxy_cut(rig_proxy *proxy);

/* Closes the links that have subscribed, and returns how many. New ones are welcome. */
int rig_proxy_cut_subscribers(rig_proxy *proxy);

/* Accepts, but holds all bytes both ways until restored. */
void rig_proxy_silence(rig_proxy *proxy);

/* Ends every fault: delivers what is held or delayed, and closes the links that lost a message. */
void rig_proxy_restore(rig_proxy *proxy);

typedef enum {
    RIG_REQUEST,
    RIG_REPLY
} rig_direction;

/* RIG_DROP leaves the link open and mute; RIG_CUT drops the message and closes the link. */
typedef enum {
    RIG_DROP,
    RIG_CUT,
    RIG_DELAY
} rig_harm;

typedef struct {
    rig_harm harm;
    rig_direction direction;
    /* Bytes that the message must hold; NULL for any. A reply also matches by the bytes of its
     * request. A NOSCRIPT reply never matches, since its request did nothing. */
    const char *holding;
    int64_t delay_ms; /* 0 is until restored. A request still arrives after its client has gone */
    bool every;       /* every match until restored, rather than the next one only */
} rig_fault;

/* rig_proxy_add(proxy, (rig_fault){.harm = RIG_CUT, .direction = RIG_REPLY, .holding = "job"}) */
void rig_proxy_add(rig_proxy *proxy, rig_fault fault);

/* How many messages the added faults have hit so far. */
int64_t rig_proxy_hits(rig_proxy *proxy);

/* How many requests holding these bytes ("" for all) clients have sent since the first call with
 * the same bytes, which therefore returns 0. */
int64_t rig_proxy_count(rig_proxy *proxy, const char *holding);

/* Links whose client is connected now. */
int rig_proxy_links(rig_proxy *proxy);

#endif
