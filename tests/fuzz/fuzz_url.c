/* Any text is refused with a cause, or gives endpoints that a socket can use. */
#include <stdlib.h>
#include <string.h>

#include "lockcore/redis/redis.h"
#include "lockcore/redis/url.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    redis_url url;
    cause why = {""};
    if (redis_url_parse(text, &url, &why)) {
        require(redis_is_url(text) && url.db >= 0);
        require(url.endpoint_count >= 1 && url.endpoint_count <= REDIS_MAX_SENTINELS);
        for (size_t i = 0; i < url.endpoint_count; i++) {
            const redis_endpoint *endpoint = &url.endpoints[i];
            require(endpoint->host[0] != '\0');
            require((endpoint->port == 0) == (endpoint->host[0] == '/'));
        }
        char described[64];
        redis_url_describe(&url, described, sizeof described);
        require(redis_is_url(described));
    } else {
        require(why.text[0] != '\0');
    }
    free(text);
    return 0;
}
