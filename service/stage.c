#include "service/stage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/clock.h"

static struct sockaddr_un director;

bool stage_open(const char *path, cause *why)
{
    if (path[0] == '\0' || strlen(path) >= sizeof director.sun_path) {
        cause_set(why, "a socket's path has 1 to %zu bytes", sizeof director.sun_path - 1);
        return false;
    }
    director.sun_family = AF_UNIX;
    snprintf(director.sun_path, sizeof director.sun_path, "%s", path);
    return true;
}

/* A director that has gone away stops nothing. */
static void tell(const char *name, int64_t detail, bool wait)
{
    if (director.sun_family != AF_UNIX)
        return;
    char line[128];
    int length = detail == STAGE_NO_DETAIL
                     ? snprintf(line, sizeof line, "%" PRId64 " %s \n", clock_now(), name)
                     : snprintf(line, sizeof line, "%" PRId64 " %s %" PRId64 "\n", clock_now(),
                                name, detail);
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0)
        return;
    if (connect(link, (const struct sockaddr *)&director, sizeof director) == 0 &&
        send(link, line, (size_t)length, MSG_NOSIGNAL) == length) {
        while (wait && read(link, line, 1) < 0 && errno == EINTR) {
        }
    }
    close(link);
}

void stage_point(const char *name, int64_t detail)
{
    tell(name, detail, true);
}

void stage_note(const char *name, int64_t detail)
{
    tell(name, detail, false);
}
