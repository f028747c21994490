/* All that was seen while one cell was staged. A plain value. Instants are on common/clock.h. */
#ifndef LOADTEST_MATRIX_EVIDENCE_H
#define LOADTEST_MATRIX_EVIDENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A buyer is one order for one unit. */
typedef enum {
    NOBODY = -1,
    BUYER_A,
    BUYER_B,
    BUYERS
} buyer_id;

typedef enum {
    /* Between a buyer and its instance */
    EVENT_ORDERED,
    EVENT_ANSWERED, /* detail: the HTTP status, 0 if the connection broke */
    /* Told by an instance; service/stage.h has the details */
    EVENT_WAITING,
    EVENT_LOCKED,
    EVENT_REENTERED,
    EVENT_READ,
    EVENT_SOLD_OUT,
    EVENT_REFUSED,
    EVENT_WROTE,
    EVENT_RELEASING,
    EVENT_GAP,
    EVENT_RELEASED,
    EVENT_RENEWED,
    EVENT_LOST,
    /* Seen in Redis: the buyer's lock went, at the end of its lease or before */
    EVENT_LAPSED,
    EVENT_REMOVED,
    /* Done by the director */
    EVENT_STALLED,
    EVENT_FROZEN,
    EVENT_KILLED,
    EVENT_RESUMED,
    EVENT_REDIS_RESTARTED,
    EVENT_KINDS
} event_kind;

typedef struct {
    int64_t at;
    event_kind kind;
    buyer_id buyer;
    int64_t detail;
} matrix_event;

/* One look at the lock in Redis. */
typedef struct {
    bool held;
    char holder[160];
    int64_t seen_at;
    int64_t expires_at; /* not before this; CLOCK_NEVER if it has no lease */
} sighting;

enum {
    MOST_EVENTS = 128
};

typedef struct {
    int64_t stock;
    int64_t lease_ms;                 /* buyer A's */
    matrix_event events[MOST_EVENTS]; /* in order of time */
    size_t event_count;
    sighting before, after;  /* the lock that the scenario watches */
    int64_t sold, available; /* the store's audit at the end */
} evidence;

/* Puts the event in its place. False if there is no room. */
bool evidence_add(evidence *seen, matrix_event event);

/* The first event of a kind, or NULL. */
const matrix_event *evidence_find(const evidence *seen, event_kind kind, buyer_id buyer);

/* Also the name under which an instance tells of it. */
const char *event_name(event_kind kind);

#endif
