#include "service/store/backend.h"

store_status redis_backend_open(const store_options *options, backend **out, cause *why)
{
    (void)options;
    (void)out;
    cause_set(why, "this build has no Redis store");
    return STORE_UNAVAILABLE;
}
