#include "service/guards/mode.h"

#include <string.h>

#include "service/guards/kind.h"

static const guard_mode modes[] = {
    {"off", &guard_none, STORE_BLIND},
    {"local", &guard_local, STORE_BLIND},
    {"v1", &guard_v1, STORE_BLIND},
    {"v2", &guard_v2, STORE_BLIND},
    {"v3", &guard_v3, STORE_BLIND},
    {"v4", &guard_v4, STORE_BLIND},
    {"v5", &guard_lockcore_unrenewed, STORE_BLIND},
    {"v6", &guard_lockcore, STORE_BLIND},
    {"on", &guard_lockcore, STORE_FENCED},
    {"atomic", &guard_none, STORE_ATOMIC},
};

const guard_mode *guard_mode_find(const char *name)
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(modes[i].name, name) == 0)
            return &modes[i];
    return NULL;
}
