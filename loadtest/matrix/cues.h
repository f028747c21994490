/* The director's end of service/stage.h: a socket for each instance, and the cues that come in on
 * them. Lives until its rig is closed. One thread. */
#ifndef LOADTEST_MATRIX_CUES_H
#define LOADTEST_MATRIX_CUES_H

#include "loadtest/matrix/evidence.h"
#include "loadtest/rig/rig.h"

enum {
    CUE_INSTANCES = 2,
    NO_LINK = -1
};

typedef struct cue_sockets cue_sockets;

typedef struct {
    int instance;
    matrix_event event; /* its buyer is NOBODY: an instance does not say whose order it is */
    int link;           /* the instance's thread waits until this is given to cue_pass() */
} cue;

cue_sockets *cues_open(rig *r);
const char *cues_path(const cue_sockets *self, int instance);

/* False if no cue came within `ms`. */
bool cues_next(cue_sockets *self, int ms, cue *out);

void cue_pass(int link);

#endif
