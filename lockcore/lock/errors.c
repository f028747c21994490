/* Statuses in words, and the checks that every call makes on its arguments. */
#include "lockcore/lock/state.h"

static _Thread_local cause last_error;

const char *lockcore_strerror(lockcore_status status)
{
    static const char *const sentences[] = {
        [LOCKCORE_OK] = "success",
        [LOCKCORE_BUSY] = "the lock is taken by another",
        [LOCKCORE_UNREACHABLE] = "Redis is unreachable",
        [LOCKCORE_LOST] = "the lock was lost",
        [LOCKCORE_PENDING] = "Redis has not answered yet",
        [LOCKCORE_DENIED] = "access to Redis was denied",
        [LOCKCORE_BAD_URL] = "the Redis URL is not valid",
        [LOCKCORE_INVALID] = "an argument is not valid",
        [LOCKCORE_NOT_OWNER] = "the calling thread does not own the lock",
        [LOCKCORE_FORKED] = "the client was opened before a fork; open one in the child",
        [LOCKCORE_NO_MEMORY] = "out of memory",
    };
    size_t index = (size_t)status;
    return index < sizeof sentences / sizeof *sentences ? sentences[index] : "unknown status";
}

const char *lockcore_last_error(void)
{
    return last_error.text;
}

lockcore_status lc_fail(lockcore_status status, const char *text)
{
    cause_set(&last_error, "%s", text);
    return status;
}

lockcore_status lc_fail_plainly(lockcore_status status)
{
    return lc_fail(status, lockcore_strerror(status));
}

lockcore_status lc_vet_client(const lockcore_client *client)
{
    if (client == NULL)
        return lc_fail(LOCKCORE_INVALID, "the client or lock is NULL");
    return redis_forked(client->redis) ? lc_fail_plainly(LOCKCORE_FORKED) : LOCKCORE_OK;
}

lockcore_status lc_key_of(const char *name, lc_key *key)
{
    size_t size = name == NULL ? 0 : strnlen(name, LOCKCORE_NAME_MAX + 1);
    if (size == 0 || size > LOCKCORE_NAME_MAX) {
        cause_set(&last_error, "a lock's name must be 1 to %d bytes long", LOCKCORE_NAME_MAX);
        return LOCKCORE_INVALID;
    }
    memcpy(key->text, LC_PREFIX, LC_PREFIX_SIZE);
    memcpy(key->text + LC_PREFIX_SIZE, name, size);
    key->size = LC_PREFIX_SIZE + size;
    return LOCKCORE_OK;
}
