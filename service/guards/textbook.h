/* Plumbing for v1 to v4, so that each of them is only its lesson. Private to this folder. */
#ifndef SERVICE_GUARDS_TEXTBOOK_H
#define SERVICE_GUARDS_TEXTBOOK_H

#include "lockcore/redis/redis.h"
#include "service/guards/kind.h"

extern const guard_server textbook_server;

/* Stand for the hold's key and for --lease-ms among the words of a command. */
extern const char KEY[], LEASE_MS[];

/* Sends one command. The reply is NULL if there was none, and `why` (which may be NULL) then has
 * the cause; otherwise the caller frees it with freeReplyObject(). */
#define SEND(self, hold, why, ...)                                                                 \
    textbook_send(self, hold, why, (const char *const[]){__VA_ARGS__, NULL})
redisReply *textbook_send(guard *self, const guard_hold *hold, cause *why,
                          const char *const *words);

/* Reads, and frees, the reply to SETNX or to SET with NX. */
try_result textbook_result(redisReply *reply);

/* Gives the hold an owner that no other acquisition in any process has, and returns it. A thread
 * id would not do: another process has threads with the same ids. */
const char *textbook_new_owner(guard_hold *hold);

#endif
