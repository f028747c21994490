/* The C side of lock.lua: its arguments, its replies and its pushed messages. No I/O. */
#ifndef LOCKCORE_LOCK_PROTOCOL_H
#define LOCKCORE_LOCK_PROTOCOL_H

#include <lockcore.h>

#include "lockcore/redis/redis.h"

/* Of every key and channel. */
#define LC_PREFIX "lockcore:"

enum {
    LC_PREFIX_SIZE = sizeof LC_PREFIX - 1,
    LC_MOST_STEPS = 128 /* in one script call, which keeps Redis from others for under a ms */
};

typedef enum {
    LC_JOIN = 'j',
    LC_ASK_AGAIN = 'a',
    LC_TRY = 't',
    LC_RENEW = 'n',
    LC_CHECK = 'c',
    LC_RELEASE = 'r',
    LC_INSPECT = 'i'
} lc_verb;

/* Who is calling. Read-only once initialised. */
typedef struct {
    redis_script script;
    char channel[LC_PREFIX_SIZE + 104]; /* the prefix, then HOST:PID:RANDOM */
    char id_prefix[112];                /* HOST:PID:RANDOM/ */
    char lease_ms[REDIS_DIGITS];
} lc_caller;

/* False if the system has no random numbers to give. */
bool lc_caller_init(lc_caller *caller, int64_t lease_ms);

typedef struct {
    lc_verb verb;
    redis_arg key;
    uint64_t serial;
    uint64_t detail; /* 0 for none */
} lc_step;

/* What a command points into. */
typedef struct {
    redis_arg args[3 + 3 * LC_MOST_STEPS];
    char digits[2 * LC_MOST_STEPS][REDIS_DIGITS];
    char verbs[LC_MOST_STEPS];
} lc_words;

/* A REDIS_PROMPT command for 1 to LC_MOST_STEPS steps. */
redis_command lc_command(const lc_caller *caller, const lc_step *steps, size_t count,
                         int64_t deadline, lc_words *words);

/* How one step went. */
typedef struct {
    lockcore_status status; /* OK, BUSY (not the caller's), UNREACHABLE or DENIED */
    uint64_t number;        /* with OK */
    int64_t busy_ms;        /* with BUSY: when the holder's lease ends */
    bool refused;           /* Redis answered, with an error */
    bool unreplicated;      /* a grant that no replica acknowledged: UNREACHABLE or DENIED */
    bool has_replicas;
} lc_answer;

/* Reads the answer to step `index`. Sets `why` with UNREACHABLE and DENIED. */
lc_answer lc_read_answer(const redis_result *result, size_t index, cause *why);

/* The same for a lone LC_INSPECT. */
lockcore_status lc_read_info(const redis_result *result, lockcore_info *info, cause *why);

/* A waiter's turn has come. */
typedef struct {
    redis_arg key;
    uint64_t serial;
    uint64_t number; /* 0 if the lock is only offered, and must be claimed */
} lc_push;

/* data[size] is NUL. False if it is no such message. */
bool lc_read_push(const char *data, size_t size, lc_push *push);

#endif
