/* Who reads the sockets, and who runs the callbacks.
 *
 * The first thread in redis_wait() is the leader: it sleeps on the sockets. Later ones are
 * followers, asleep on their flags. Without a leader the background thread is on duty, except for a
 * short while after a leader has left with nothing urgent under way: a caller in a loop is soon
 * back, and reads its own replies without any thread having been woken for them. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "lockcore/redis/client.h"
#include "lockcore/redis/seats.h"
#include "lockcore/redis/thread.h"

enum {
    OFF_DUTY_MS = 2,
    POLL_US = 100,
    WIDEST_POLL_GAP = 1024,
    MOST_EVENTS = 64
};

enum {
    FLAG_LOWERED,
    FLAG_RAISED,
    FLAG_LEADING,
    FLAG_FOLLOWING /* plus the follower's seat */
};

/* A thread's round of callbacks. It wakes followers at the end: woken earlier, they would take its
 * core and then block on a mutex that the callback still holds. */
typedef struct {
    const redis_client *client;
    redis_seats to_wake;
} callback_round;

static _Thread_local callback_round *current_round;
static _Thread_local const redis_client *leading;

static struct timespec to_timespec(int64_t instant)
{
    return (struct timespec){.tv_sec = instant / NS_PER_S, .tv_nsec = instant % NS_PER_S};
}

/* ---- The background thread's alarm and duty ---- */

static void alarm_by(redis_loop *loop, int64_t instant)
{
    if (instant >= loop->alarm_at)
        return;
    loop->alarm_at = instant;
    /* Relative, since tools that fake the wall clock shift every absolute timer. */
    int64_t now = clock_now();
    struct itimerspec setting = {.it_value = to_timespec(instant > now ? instant - now : 1)};
    timerfd_settime(loop->alarm, 0, &setting, NULL);
}

void redis_chores_by(redis_client *client, int64_t instant)
{
    if (instant >= client->loop.chores_at)
        return;
    client->loop.chores_at = instant;
    alarm_by(&client->loop, instant);
}

void redis_set_timer(redis_client *client, int64_t instant)
{
    if (instant >= client->loop.timer_at)
        return;
    pthread_mutex_lock(&client->mutex);
    client->loop.timer_at = clock_earlier(client->loop.timer_at, instant);
    alarm_by(&client->loop, instant);
    pthread_mutex_unlock(&client->mutex);
}

/* Changes what the background thread sleeps on, without waking it. */
static void set_duty(redis_loop *loop, bool on_duty)
{
    if (loop->on_duty == on_duty)
        return;
    loop->on_duty = on_duty;
    struct epoll_event event = {.events = on_duty ? EPOLLIN : 0};
    epoll_ctl(loop->sleep, EPOLL_CTL_MOD, loop->sockets, &event);
}

static void ensure_reader(redis_client *client)
{
    redis_loop *loop = &client->loop;
    if (loop->has_leader || loop->on_duty)
        return;
    /* Of the threads that are waking up, one will lead or the last will come here again. */
    if (loop->waking <= 0 && (loop->followers > 0 || loop->hurried)) {
        set_duty(loop, true);
    } else if (loop->duty_at == CLOCK_NEVER) {
        loop->duty_at = client->now + OFF_DUTY_MS * NS_PER_MS;
        alarm_by(loop, loop->duty_at);
    }
}

/* ---- Writing ---- */

static void pump(redis_client *client)
{
    if (client->closing)
        return;
    client->now = clock_now();
    redis_release_holds(client);
    redis_scout_pump(client);
    redis_subscriber_pump(client);
    /* Threads that are waking up are about to send more. While Redis has work in hand their
     * commands gather for one write, which its reply or the last of those threads sets off. */
    bool gathering = client->loop.waking > 0;
    redis_link *link;
    LL_FOREACH (client->links, link)
        if (!gathering || link->in_flight == NULL || link->out.size > 0)
            redis_link_pump(link);
}

/* For calls that must not run callbacks. */
static void pump_only(redis_client *client)
{
    bool had_finished = client->finished != NULL;
    pump(client);
    if (client->finished != NULL && !had_finished)
        alarm_by(&client->loop, client->now);
}

static void flush(redis_client *client, bool hurried)
{
    pthread_mutex_lock(&client->mutex);
    client->loop.hurried |= hurried;
    pump_only(client);
    ensure_reader(client);
    pthread_mutex_unlock(&client->mutex);
}

void redis_flush(redis_client *client)
{
    flush(client, true);
}

void redis_flush_lazily(redis_client *client)
{
    flush(client, false);
}

void redis_note_send(redis_client *client)
{
    if (current_round != NULL && current_round->client == client)
        client->loop.hurried = true;
}

/* ---- Callbacks ---- */

void redis_raise(redis_client *client, redis_flag *flag)
{
    int before = atomic_exchange(&flag->state, FLAG_RAISED);
    if (before == FLAG_LEADING && leading != client)
        eventfd_write(client->loop.bell, 1);
    if (before < FLAG_FOLLOWING)
        return;
    client->loop.waking++;
    redis_seats at_once = {0};
    redis_seats_add(current_round != NULL ? &current_round->to_wake : &at_once,
                    before - FLAG_FOLLOWING);
    redis_seats_wake(&at_once);
}

static void begin_round(redis_client *client, callback_round *round)
{
    *round = (callback_round){.client = client};
    current_round = round;
    pthread_mutex_unlock(&client->mutex);
}

static void end_round(redis_client *client, const callback_round *round)
{
    current_round = NULL;
    redis_seats_wake(&round->to_wake);
    pthread_mutex_lock(&client->mutex);
}

static void deliver_batch(redis_client *client)
{
    redis_request *batch = client->finished, *request, *next;
    client->finished = NULL;
    callback_round round;
    begin_round(client, &round);
    DL_FOREACH (batch, request) {
        if (request->done != NULL)
            request->done(request->context, &request->result);
        redis_result_free(&request->result);
    }
    end_round(client, &round);
    DL_FOREACH_SAFE (batch, request, next) {
        client->outstanding -= request->order != 0 ? 1 : 0;
        redis_request_recycle(client, request);
    }
    if (client->outstanding == 0) {
        client->loop.hurried = false;
        redis_tell_drainers(client);
    }
}

void redis_deliver(redis_client *client)
{
    pump(client);
    if (client->loop.delivering)
        return;
    client->loop.delivering = true;
    while (client->finished != NULL) {
        deliver_batch(client);
        pump(client);
    }
    client->loop.delivering = false;
}

/* ---- Reading ---- */

/* Lets go of the mutex while it sleeps. True if anything came. */
static bool read_sockets(redis_client *client, int timeout_ms)
{
    redis_loop *loop = &client->loop;
    struct epoll_event events[MOST_EVENTS];
    pthread_mutex_unlock(&client->mutex);
    int count = epoll_wait(loop->sockets, events, MOST_EVENTS, timeout_ms);
    pthread_mutex_lock(&client->mutex);
    client->now = clock_now();
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr != NULL)
            redis_link_serve(events[i].data.ptr);
        else if (leading == client || !loop->has_leader)
            eventfd_read(loop->bell, &(eventfd_t){0});
    }
    return count > 0;
}

/* Waking a thread is a large part of a round trip to a server on the same machine, so a lone caller
 * looks for its reply for a moment before it sleeps. Where that fails, because the server is
 * further off or the cores are busy, it is tried ever more rarely. False if it was not tried. */
static bool poll_sockets(redis_client *client)
{
    redis_loop *loop = &client->loop;
    if (loop->followers > 0 || client->outstanding == 0 ||
        loop->sleeps_since_poll++ < loop->poll_gap)
        return false;
    int64_t until = client->now + POLL_US * NS_PER_US;
    while (!read_sockets(client, 0) && client->now < until)
        continue;
    loop->sleeps_since_poll = 0;
    loop->poll_gap = client->now < until ? loop->poll_gap / 2
                                         : clock_earlier(2 * loop->poll_gap + 1, WIDEST_POLL_GAP);
    return true;
}

static bool lead(redis_client *client, redis_flag *flag, int64_t deadline)
{
    client->loop.has_leader = true;
    leading = client;
    set_duty(&client->loop, false);
    redis_deliver(client);
    while (flag->state != FLAG_RAISED && client->now < deadline) {
        if (!poll_sockets(client))
            read_sockets(client, clock_ms_until(deadline));
        redis_deliver(client);
    }
    leading = NULL;
    client->loop.has_leader = false;
    ensure_reader(client);
    pthread_mutex_unlock(&client->mutex);
    return atomic_exchange(&flag->state, FLAG_LOWERED) == FLAG_RAISED;
}

static bool follow(redis_client *client, redis_flag *flag, int64_t deadline)
{
    redis_loop *loop = &client->loop;
    loop->followers++;
    pump_only(client);
    pthread_mutex_unlock(&client->mutex);
    redis_sit_until(&flag->state, FLAG_RAISED, deadline);
    bool raised = atomic_exchange(&flag->state, FLAG_LOWERED) == FLAG_RAISED;
    loop->followers--;
    if (raised && --loop->waking <= 0)
        flush(client, false);
    return raised;
}

bool redis_wait(redis_client *client, redis_flag *flag, int64_t deadline)
{
    pthread_mutex_lock(&client->mutex);
    bool leads = !client->loop.has_leader;
    int lowered = FLAG_LOWERED;
    if (atomic_compare_exchange_strong(&flag->state, &lowered,
                                       leads ? FLAG_LEADING : FLAG_FOLLOWING + redis_my_seat()))
        return leads ? lead(client, flag, deadline) : follow(client, flag, deadline);
    pump_only(client);
    ensure_reader(client);
    pthread_mutex_unlock(&client->mutex);
    /* An exchange, to see the work of a second raise that this also lowers. */
    return atomic_exchange(&flag->state, FLAG_LOWERED) == FLAG_RAISED;
}

/* ---- The background thread ---- */

static void run_timer(redis_client *client)
{
    client->loop.timer_at = CLOCK_NEVER;
    if (client->on_timer == NULL)
        return;
    callback_round round;
    begin_round(client, &round);
    int64_t next = client->on_timer(client->context, clock_now());
    end_round(client, &round);
    client->loop.timer_at = clock_earlier(client->loop.timer_at, next);
}

/* Replies are read before time is judged: after a pause of the process, they may long be there. */
static void take_turn(redis_client *client)
{
    redis_loop *loop = &client->loop;
    int64_t woke_at = clock_now();
    if (woke_at >= loop->alarm_at) {
        eventfd_read(loop->alarm, &(eventfd_t){0});
        loop->alarm_at = CLOCK_NEVER;
    }
    bool chores_due = woke_at >= loop->chores_at;
    if (chores_due || !loop->has_leader)
        read_sockets(client, 0);
    if (chores_due) {
        client->now = woke_at;
        loop->chores_at = CLOCK_NEVER;
        redis_do_chores(client);
    }
    redis_deliver(client);
    if (woke_at >= loop->timer_at && !client->closing) {
        run_timer(client);
        redis_deliver(client);
    }
    if (woke_at >= loop->duty_at) {
        loop->duty_at = CLOCK_NEVER;
        set_duty(loop, !loop->has_leader);
    }
    ensure_reader(client);
    alarm_by(loop, clock_earlier(loop->timer_at, clock_earlier(loop->chores_at, loop->duty_at)));
}

static void *run_background(void *argument)
{
    redis_client *client = argument;
    pthread_setname_np(pthread_self(), "lockcore");
    for (bool closing = false; !closing;) {
        struct epoll_event event;
        epoll_wait(client->loop.sleep, &event, 1, -1);
        pthread_mutex_lock(&client->mutex);
        if (!client->closing)
            take_turn(client);
        closing = client->closing;
        pthread_mutex_unlock(&client->mutex);
    }
    return NULL;
}

static bool add(int set, int fd, uint32_t events)
{
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}) == 0;
}

bool redis_loop_start(redis_client *client, cause *why)
{
    redis_loop *loop = &client->loop;
    loop->alarm_at = loop->chores_at = loop->duty_at = CLOCK_NEVER;
    loop->timer_at = CLOCK_NEVER;
    loop->sockets = loop->sleep = loop->bell = loop->alarm = -1;
    bool made = (loop->sockets = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
                (loop->sleep = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
                (loop->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
                (loop->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) >= 0 &&
                add(loop->sockets, loop->bell, EPOLLIN) && add(loop->sleep, loop->alarm, EPOLLIN) &&
                add(loop->sleep, loop->sockets, 0);
    int error = made ? redis_thread_start(&loop->thread, run_background, client) : errno;
    loop->started = made && error == 0;
    if (!loop->started)
        cause_set(why, "cannot start a Redis client: %s", strerrordesc_np(error));
    return loop->started;
}

void redis_loop_stop(redis_client *client)
{
    redis_loop *loop = &client->loop;
    pthread_mutex_lock(&client->mutex);
    client->closing = true;
    alarm_by(loop, 0);
    pthread_mutex_unlock(&client->mutex);
    if (loop->started)
        pthread_join(loop->thread, NULL);
}

void redis_loop_free(redis_client *client)
{
    const redis_loop *loop = &client->loop;
    const int descriptors[] = {loop->sockets, loop->sleep, loop->bell, loop->alarm};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}
