#include "lockcore/cli/tenure.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/clock.h"
#include "lockcore/cli/cli.h"
#include "lockcore/cli/heritage.h"

enum {
    /* The last tenth of a lease is kept for the kill to take effect. */
    MARGIN_DIVISOR = 10,
    /* However short the wait, Redis has this long to give a first answer. */
    FIRST_ANSWER_MS = 2000,
    WATCH_EVERY_MS = 200
};

/* The enclosing run ends this command with its own, but not if it has left the process group or
 * outlives that run. So a nested run keeps asking Redis. */
static void note_inherited_lease(cli_tenure *self, const lockcore_info *info, int64_t asked_at)
{
    int64_t left = info->lease_left_ms * NS_PER_MS;
    self->stop_at = asked_at + left - left / MARGIN_DIVISOR;
    self->review_at = asked_at + clock_earlier(left / 4, WATCH_EVERY_MS * NS_PER_MS);
}

/* LOCKCORE_BUSY if there is nothing to inherit. Another server, or a later holder on this one,
 * has another token than the environment claims. */
static lockcore_status inherit(cli_tenure *self)
{
    if (!cli_heritage_claims(environ, self->name, 0))
        return LOCKCORE_BUSY;
    lockcore_info info;
    int64_t asked_at = clock_now();
    lockcore_status status = lockcore_inspect(self->client, self->name, &info);
    if (status != LOCKCORE_OK)
        return status;
    if (!info.held || !cli_heritage_claims(environ, self->name, info.token))
        return LOCKCORE_BUSY;
    self->token = info.token;
    note_inherited_lease(self, &info, asked_at);
    return LOCKCORE_OK;
}

static int give_up(const cli_tenure *self, lockcore_status status, int64_t wait_ms)
{
    if (status == LOCKCORE_BUSY) {
        cli_complain("'%s' is held by another; gave up after %" PRId64 " ms", self->name, wait_ms);
        return CLI_EXIT_BUSY;
    }
    if (status == LOCKCORE_PENDING) {
        cli_complain("Redis did not answer the request for '%s' in time", self->name);
        return CLI_EXIT_UNREACHABLE;
    }
    lockcore_check(self->lock); /* for the cause */
    return cli_fail(status);
}

static lockcore_status join_line(cli_tenure *self, cli_events *events)
{
    cli_tenure_end(self);
    self->lock = NULL;
    return lockcore_request(self->client, &self->name, 1, cli_events_wake, events, &self->lock);
}

static int stand_in_line(cli_tenure *self, int64_t wait_ms, cli_events *events)
{
    int64_t deadline = wait_ms == LOCKCORE_FOREVER ? CLOCK_NEVER : clock_after_ms(wait_ms);
    int64_t answer_deadline = clock_later(deadline, clock_after_ms(FIRST_ANSWER_MS));
    lockcore_status joined = join_line(self, events);
    while (joined == LOCKCORE_OK) {
        lockcore_status status = lockcore_poll(self->lock);
        if (status == LOCKCORE_OK && cli_tenure_review(self)) {
            self->token = lockcore_token(self->lock);
            return 0;
        }
        /* A grant that ran out before we saw it, as after a suspension, cost nothing yet. */
        bool ran_out = status == LOCKCORE_OK || status == LOCKCORE_LOST;
        int64_t until = ran_out || status == LOCKCORE_PENDING ? answer_deadline : deadline;
        if (status == LOCKCORE_DENIED || clock_now() >= until)
            return give_up(self, ran_out ? LOCKCORE_PENDING : status, wait_ms);
        if (ran_out)
            joined = join_line(self, events);
        int number = cli_events_wait(events, ran_out ? 0 : until);
        if (cli_is_stop_signal(number))
            cli_suffer_signal(number, false);
        else if (number != 0 && number != SIGWINCH && number != SIGCHLD)
            return -number;
    }
    return cli_fail(joined);
}

int cli_tenure_begin(cli_tenure *self, int64_t wait_ms, cli_events *events)
{
    lockcore_status status = inherit(self);
    if (status == LOCKCORE_BUSY)
        return stand_in_line(self, wait_ms, events);
    return status == LOCKCORE_OK ? 0 : cli_fail(status);
}

static void review_own(cli_tenure *self)
{
    int64_t now = clock_now();
    int64_t margin_ms = self->lease_ms / MARGIN_DIVISOR;
    self->stop_at = now + (lockcore_lease_left_ms(self->lock) - margin_ms) * NS_PER_MS;
    self->review_at = self->stop_at;
}

static void review_inherited(cli_tenure *self)
{
    int64_t asked_at = clock_now();
    if (asked_at < self->review_at)
        return;
    lockcore_info info;
    if (lockcore_inspect(self->client, self->name, &info) != LOCKCORE_OK)
        self->review_at = clock_earlier(clock_after_ms(WATCH_EVERY_MS), self->stop_at);
    else if (info.held && info.token == self->token)
        note_inherited_lease(self, &info, asked_at);
    else
        self->stop_at = asked_at;
}

bool cli_tenure_review(cli_tenure *self)
{
    if (self->lock != NULL)
        review_own(self);
    else
        review_inherited(self);
    return clock_now() < self->stop_at;
}

bool cli_tenure_end(cli_tenure *self)
{
    return self->lock == NULL || lockcore_release(self->lock) != LOCKCORE_LOST;
}
