#include "service/store/writer.h"

#include <utlist.h>

#include "common/clock.h"

/* Others join a group until it has this many orders and changes, so that one commit stays short. */
#define GROUP_WEIGHT_MAX 4096

typedef enum {
    QUEUED, /* may still leave */
    TAKEN,  /* the leader is using its commit */
    ANSWERED
} committer_state;

/* Lives on its caller's stack. */
typedef struct committer {
    commit_slot member;
    int64_t deadline;
    cause *why;
    committer_state state;
    pthread_cond_t wake;
    struct committer *prev, *next;
} committer;

void writer_init(writer *self, backend *target)
{
    *self = (writer){.backend = target};
    pthread_mutex_init(&self->mutex, NULL);
}

void writer_destroy(writer *self)
{
    pthread_mutex_destroy(&self->mutex);
}

static size_t weight_of(const committer *one)
{
    const store_commit *commit = one->member.commit;
    return commit->change_count + commit->order_count + commit->cancel_count;
}

/* Moves the head of the queue behind `leader`, and returns the group's earliest deadline. */
static int64_t take_group(writer *self, committer *leader)
{
    int64_t deadline = leader->deadline;
    size_t weight = weight_of(leader);
    committer *last = leader;
    pthread_mutex_lock(&self->mutex);
    while (self->queue != NULL && weight < GROUP_WEIGHT_MAX) {
        committer *one = self->queue;
        DL_DELETE(self->queue, one);
        one->state = TAKEN;
        last->member.next = &one->member;
        last = one;
        weight += weight_of(one);
        deadline = clock_earlier(deadline, one->deadline);
    }
    pthread_mutex_unlock(&self->mutex);
    return deadline;
}

static void answer_group(writer *self, committer *leader, store_status status, const cause *why)
{
    pthread_mutex_lock(&self->mutex);
    for (commit_slot *member = &leader->member; member != NULL; member = member->next) {
        committer *one = (committer *)member;
        if (status != STORE_OK) {
            member->status = status;
            cause_set(one->why, "%s", why->text);
        } else if (member->status == STORE_STALE) {
            cause_set(one->why, "the stock changed after it was read");
        } else if (member->status == STORE_RACED) {
            cause_set(one->why, "another request took the idempotency key or cancelled the order");
        }
        one->state = ANSWERED;
        pthread_cond_signal(&one->wake);
    }
    pthread_mutex_unlock(&self->mutex);
}

/* The group is chosen only once the store is ready, so that until then the others can give up at
 * their own deadlines, and so that it includes all who came during that wait. */
static void lead(writer *self, committer *leader)
{
    backend *target = self->backend;
    leader->member.status = target->begin_group(target, leader->deadline, leader->why);
    if (leader->member.status != STORE_OK)
        return;
    cause why;
    int64_t deadline = take_group(self, leader);
    answer_group(self, leader, target->commit_group(target, &leader->member, deadline, &why), &why);
    if (target->after_group != NULL)
        target->after_group(target);
}

/* With the mutex held. Waits until `me` is answered, out of time, or (true) has to lead. */
static bool wait_for_turn(writer *self, committer *me)
{
    DL_APPEND(self->queue, me);
    bool in_time = clock_now() < me->deadline;
    while (me->state == QUEUED && in_time && (self->has_leader || self->queue != me))
        in_time = clock_wait(&me->wake, &self->mutex, me->deadline);
    while (me->state == TAKEN)
        pthread_cond_wait(&me->wake, &self->mutex);
    if (me->state == ANSWERED)
        return false;
    DL_DELETE(self->queue, me);
    if (!in_time) {
        me->member.status = STORE_UNAVAILABLE;
        cause_set(me->why, "the time ran out before the store could take the commit");
    }
    return in_time;
}

store_status writer_commit(writer *self, const store_commit *commit, int64_t deadline, cause *why)
{
    committer me = {.member.commit = commit, .deadline = deadline, .why = why};
    pthread_cond_init(&me.wake, NULL);
    pthread_mutex_lock(&self->mutex);
    if (wait_for_turn(self, &me)) {
        self->has_leader = true;
        pthread_mutex_unlock(&self->mutex);
        lead(self, &me);
        pthread_mutex_lock(&self->mutex);
        self->has_leader = false;
    }
    if (!self->has_leader && self->queue != NULL)
        pthread_cond_signal(&self->queue->wake);
    pthread_mutex_unlock(&self->mutex);
    pthread_cond_destroy(&me.wake);
    return me.member.status;
}
