#include "loadtest/matrix/cues.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MOST_SOCKETS = 32
};

/* The listeners come first. Behind them are connections whose line has not come yet, oldest first:
 * an instance can be frozen between its connect and its send. */
struct cue_sockets {
    const char *paths[CUE_INSTANCES];
    struct pollfd sockets[MOST_SOCKETS];
    int instances[MOST_SOCKETS];
    size_t count;
};

static void add_socket(cue_sockets *self, int descriptor, int instance)
{
    self->sockets[self->count] = (struct pollfd){.fd = descriptor, .events = POLLIN};
    self->instances[self->count++] = instance;
}

static void close_sockets(void *argument)
{
    cue_sockets *self = argument;
    for (size_t i = 0; i < self->count; i++)
        close(self->sockets[i].fd);
}

static int listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        rig_fail("%s is too long for a socket; set TMPDIR to a shorter folder", path);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        rig_fail("cannot listen on %s: %s", path, strerror(errno));
    return listener;
}

cue_sockets *cues_open(rig *r)
{
    cue_sockets *self = rig_allocate(r, sizeof *self);
    for (int instance = 0; instance < CUE_INSTANCES; instance++) {
        self->paths[instance] = rig_path(r, rig_format(r, "stage%d", instance));
        add_socket(self, listen_at(self->paths[instance]), instance);
    }
    rig_defer(r, close_sockets, self);
    return self;
}

const char *cues_path(const cue_sockets *self, int instance)
{
    return self->paths[instance];
}

/* The line is sent in one piece, so it arrives in one. */
static bool read_line(int link, matrix_event *out)
{
    char line[128] = "";
    if (recv(link, line, sizeof line - 1, 0) <= 0)
        return false;
    char *name;
    out->at = strtoll(line, &name, 10);
    name += strspn(name, " ");
    size_t length = strcspn(name, " \n");
    out->detail = strtoll(name + length, NULL, 10);
    out->buyer = NOBODY;
    name[length] = '\0';
    for (out->kind = EVENT_WAITING; out->kind <= EVENT_LOST; out->kind++) {
        if (strcmp(name, event_name(out->kind)) == 0)
            return true;
    }
    return false;
}

static bool take_cue(cue_sockets *self, size_t index, cue *out)
{
    out->link = self->sockets[index].fd;
    out->instance = self->instances[index];
    for (self->count--; index < self->count; index++) {
        self->sockets[index] = self->sockets[index + 1];
        self->instances[index] = self->instances[index + 1];
    }
    if (read_line(out->link, &out->event))
        return true;
    cue_pass(out->link);
    return false;
}

static void accept_callers(cue_sockets *self)
{
    for (int instance = 0; instance < CUE_INSTANCES; instance++) {
        if (self->sockets[instance].revents == 0)
            continue;
        if (self->count == MOST_SOCKETS)
            rig_fail("too many connections to %s say nothing", self->paths[instance]);
        int link = accept4(self->sockets[instance].fd, NULL, NULL, SOCK_CLOEXEC);
        if (link >= 0)
            add_socket(self, link, instance);
        else if (errno != EAGAIN && errno != ECONNABORTED)
            rig_fail("cannot accept on %s: %s", self->paths[instance], strerror(errno));
    }
}

bool cues_next(cue_sockets *self, int ms, cue *out)
{
    while (poll(self->sockets, self->count, ms) > 0) {
        size_t ready = CUE_INSTANCES;
        while (ready < self->count && self->sockets[ready].revents == 0)
            ready++;
        if (ready == self->count)
            accept_callers(self);
        else if (take_cue(self, ready, out))
            return true;
    }
    return false;
}

void cue_pass(int link)
{
    /* A close alone would wait for any child that another cell has forked and not yet executed. */
    shutdown(link, SHUT_RDWR);
    close(link);
}
