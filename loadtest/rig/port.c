/* A port is reserved by a socket that is bound and never listens. The kernel hands it to nobody
 * else, yet a server with SO_REUSEADDR may bind it, again after each restart. So there is no race
 * between finding a free port and using it. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loadtest/rig/internal.h"

struct sockaddr_in rig_loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void release(void *reservation)
{
    close(*(int *)reservation);
}

static bool bind_to(int socket, int port)
{
    struct sockaddr_in address = rig_loopback(port);
    return bind(socket, (struct sockaddr *)&address, sizeof address) == 0;
}

int rig_port_near(rig *r, int wanted)
{
    int *reservation = rig_allocate(r, sizeof *reservation);
    *reservation = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*reservation < 0)
        rig_fail("cannot open a socket: %s", strerror(errno));
    rig_defer(r, release, reservation);
    setsockopt(*reservation, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));

    struct sockaddr_in address = {0};
    if ((!bind_to(*reservation, wanted) && !bind_to(*reservation, 0)) ||
        getsockname(*reservation, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        rig_fail("cannot find a free loopback port: %s", strerror(errno));
    return ntohs(address.sin_port);
}

int rig_port(rig *r)
{
    return rig_port_near(r, 0);
}
