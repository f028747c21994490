#include "loadtest/matrix/modes.h"

const matrix_mode matrix_modes[MATRIX_MODES] = {
    {"off", "no guard at all", .kept = KEPT_NOWHERE},
    {"local", "a reentrant mutex in the process", .kept = KEPT_IN_PROCESS},
    {"v1", "SETNX, then DEL", .kept = KEPT_IN_PLAIN_KEY},
    {"v2", "SET NX with an expiry", .kept = KEPT_IN_PLAIN_KEY},
    {"v3", "an owner in the value; GET, compare, DEL", .kept = KEPT_IN_PLAIN_KEY,
     .release_has_gap = true},
    {"v4", "compare and delete in one Lua script", .kept = KEPT_IN_PLAIN_KEY},
    {"v5", "reentrant: an owner and a hold count", .kept = KEPT_BY_LOCKCORE},
    {"v6", "a watchdog renews the lease", .kept = KEPT_BY_LOCKCORE, .has_watchdog = true},
    {"on", "v6, and the store refuses a write made from an outdated read", .kept = KEPT_BY_LOCKCORE,
     .has_watchdog = true, .safe = true},
    {"atomic", "no lock: the store checks and decrements in one step", .kept = KEPT_NOWHERE,
     .safe = true},
};
