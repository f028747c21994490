/* Named stopping points in the order path, for staging faults.
 *
 * They do nothing unless the instance was started with --stage SOCKET, a Unix stream socket on
 * which a director listens. No request can switch them on. For each event the instance connects,
 * sends one line, "INSTANT NAME DETAIL\n" (INSTANT on common/clock.h, DETAIL perhaps empty), and at
 * a point waits until the director closes that connection. Only the thread that reached the point
 * waits; the watchdog goes on renewing.
 *
 * Points, in order                            DETAIL
 *   locked      the outer acquire is done     the token, 0 if the mode has none
 *   reentered   the inner acquire is done
 *   read        stock was read                what is available of the first item
 *   wrote       the commit is on disk         what it left of the first item
 *   releasing   before the outer release
 *   gap         v3, between its GET and DEL
 *   released    after it, before the reply
 * Notes, which do not wait
 *   waiting     the guard made a change wait
 *   renewed, lost                             the token
 *   refused     the store refused the commit; the change is tried again
 *   sold-out    the check failed
 *
 * Any thread may call, after stage_open(). */
#ifndef SERVICE_STAGE_H
#define SERVICE_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/cause.h"

/* Call before any thread starts. `path` must stay valid. */
bool stage_open(const char *path, cause *why);

#define STAGE_NO_DETAIL INT64_MIN

void stage_point(const char *name, int64_t detail);
void stage_note(const char *name, int64_t detail);

#endif
