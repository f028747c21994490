/* The process's one writer. It has no thread: a committer that finds it free leads, and commits
 * for all who queued up meanwhile. So a lone commit changes no threads, and a crowd shares a sync.
 * Any thread may call writer_commit, whose contract is that of store_write. */
#ifndef SERVICE_STORE_WRITER_H
#define SERVICE_STORE_WRITER_H

#include <pthread.h>

#include "service/store/backend.h"

typedef struct {
    backend *backend;
    pthread_mutex_t mutex;
    bool has_leader;
    struct committer *queue;
} writer;

void writer_init(writer *self, backend *target);
void writer_destroy(writer *self);
store_status writer_commit(writer *self, const store_commit *commit, int64_t deadline, cause *why);

#endif
