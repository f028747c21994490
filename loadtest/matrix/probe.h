/* Looks at one item's lock in Redis, however its mode keeps it. Lives until its rig is closed, and
 * fails as the rig does. One thread. */
#ifndef LOADTEST_MATRIX_PROBE_H
#define LOADTEST_MATRIX_PROBE_H

#include "loadtest/matrix/evidence.h"
#include "loadtest/matrix/modes.h"
#include "loadtest/rig/shop.h"

typedef struct lock_probe lock_probe;

/* `name` must stay valid. */
lock_probe *probe_open(rig_shop *shop, lock_keeping kept, const char *name);

/* A lock that is not kept in Redis is never seen as held. */
sighting probe_look(lock_probe *self);

#endif
