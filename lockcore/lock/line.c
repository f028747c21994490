/* The threads of one client that hold, await or have lost one name. They wait here in order, and
 * the line stands in Redis's line for all of them with one claim. */
#include <stdlib.h>

#include "lockcore/lock/state.h"

lc_line *lc_line_find(lockcore_client *client, redis_arg key)
{
    lc_line *line;
    HASH_FIND(hh, client->lines, key.data, (unsigned)key.size, line);
    return line;
}

static lc_line *add_line(lockcore_client *client, redis_arg key)
{
    lc_line *line = malloc(sizeof *line + key.size + 1);
    if (line == NULL)
        return NULL;
    *line = (lc_line){.client = client, .standing = LOCKCORE_PENDING, .key_size = key.size};
    memcpy(line->key, key.data, key.size);
    line->key[key.size] = '\0';
    HASH_ADD_KEYPTR(hh, client->lines, line->key, (unsigned)key.size, line);
    if (line->hh.tbl != NULL)
        return line;
    free(line);
    return NULL;
}

void lc_line_drop(lc_line *line)
{
    if (--line->users > 0)
        return;
    HASH_DELETE(hh, line->client->lines, line);
    free(line);
}

static lockcore_lock *owned_by(lockcore_lock *list, uint64_t owner)
{
    while (list != NULL && list->owner != owner)
        list = list->next;
    return list;
}

lockcore_lock *lc_line_lock_of(lc_line *line, uint64_t owner)
{
    if (line->holder != NULL && line->holder->owner == owner)
        return line->holder;
    lockcore_lock *lost = owned_by(line->lost, owner);
    return lost != NULL ? lost : owned_by(line->waiting, owner);
}

/* A run of changes for one listener costs one call. */
static void set_status(lockcore_lock *lock, lockcore_status status)
{
    if (atomic_exchange(&lock->status, status) == status || lock->listener.call == NULL)
        return;
    lc_listener *pending = &lock->client->to_tell;
    if (pending->call != NULL &&
        (pending->call != lock->listener.call || pending->context != lock->listener.context))
        pending->call(pending->context);
    *pending = lock->listener;
}

static void end_wait(lc_line *line, lockcore_lock *lock, lockcore_status status)
{
    lockcore_client *client = lock->client;
    DL_DELETE(line->waiting, lock);
    set_status(lock, status);
    if (lock->patience == LC_WAITS_IN_BACKGROUND)
        return;
    lock->answered = true;
    *(client->to_wake == NULL ? &client->to_wake : &client->last_to_wake->next_to_wake) = lock;
    client->last_to_wake = lock;
}

/* The caller keeps the line alive. */
static void turn_away(lc_line *line, lockcore_lock *lock, lockcore_status status)
{
    end_wait(line, lock, status);
    line->users--;
    lock->line = NULL;
}

static void tell_waiters(lc_line *line, lockcore_status standing, bool ends_a_try)
{
    if (standing == line->standing && !ends_a_try)
        return;
    line->standing = standing;
    lockcore_lock *lock, *next;
    DL_FOREACH_SAFE (line->waiting, lock, next) {
        if ((lock->patience == LC_WAITS_ONE_TRY && ends_a_try) ||
            (lock->patience == LC_WAITS_BLOCKED && standing == LOCKCORE_DENIED))
            turn_away(line, lock, standing);
        else
            set_status(lock, standing);
    }
}

static void give_up_claim(lc_line *line, int64_t now)
{
    lc_claim *claim = line->claim;
    line->claim = NULL;
    lc_claim_leave(claim, now);
}

/* Sees to it that there is a claim while somebody waits or holds, and none otherwise. */
static void review_claim(lc_line *line)
{
    if (line->holder != NULL)
        return;
    if (line->waiting != NULL && line->claim == NULL)
        line->claim = lc_claim_start(line);
    while (line->waiting != NULL && line->claim == NULL) {
        bool blocked = line->waiting->patience != LC_WAITS_IN_BACKGROUND;
        turn_away(line, line->waiting, blocked ? LOCKCORE_NO_MEMORY : LOCKCORE_LOST);
    }
    if (line->waiting != NULL)
        return;
    line->standing = LOCKCORE_PENDING;
    if (line->claim != NULL)
        give_up_claim(line, clock_now());
}

bool lc_line_join(lockcore_client *client, lc_line *line, redis_arg key, lockcore_lock *lock)
{
    if (line == NULL && (line = add_line(client, key)) == NULL)
        return false;
    line->users += 2; /* the lock, and this call */
    lock->line = line;
    lock->ticket = ++client->last_ticket;
    atomic_init(&lock->status, line->standing);
    DL_APPEND(line->waiting, lock);
    if (lock->patience == LC_WAITS_ONE_TRY && line->standing == LOCKCORE_BUSY)
        turn_away(line, lock, LOCKCORE_BUSY);
    review_claim(line);
    lc_line_drop(line);
    return true;
}

static void seat_first_waiter(lc_line *line, int64_t now)
{
    lockcore_lock *lock = line->holder = line->waiting;
    lock->claim = line->claim;
    atomic_store(&lock->token, line->turn.token);
    atomic_store(&lock->expiry.at, lc_claim_start_hold(line->claim, now));
    line->client->stats.grants++;
    end_wait(line, lock, LOCKCORE_OK);
}

void lc_line_granted(lc_line *line, int64_t now)
{
    line->turn = lc_turn_begin(line->claim->number, line->client->last_ticket, now);
    seat_first_waiter(line, now);
    tell_waiters(line, LOCKCORE_BUSY, true);
}

static void pass_on(lc_line *line, int64_t now)
{
    line->holder = NULL;
    if (line->waiting != NULL && lc_turn_hand_over(&line->turn, line->waiting->ticket, now)) {
        line->client->stats.hand_overs++;
        seat_first_waiter(line, now);
    } else {
        give_up_claim(line, now);
    }
}

void lc_line_part(lockcore_lock *lock, int64_t now)
{
    lc_line *line = lock->line;
    if (line == NULL)
        return;
    if (lock == line->holder) {
        pass_on(line, now);
    } else if (lock->claim != NULL) {
        DL_DELETE(line->lost, lock);
        lc_claim_leave(lock->claim, now);
    } else {
        DL_DELETE(line->waiting, lock);
    }
    lock->line = NULL;
    review_claim(line);
    lc_line_drop(line);
}

static void report(lc_line *line, lockcore_callback *callback, const lockcore_lock *lock)
{
    if (callback != NULL)
        callback(line->client->options.context, line->key + LC_PREFIX_SIZE, lock->token);
}

/* The lock stays in Redis until its lease ends or the holder releases it: the holder may need
 * that time to stop. */
void lc_line_lose(lc_line *line)
{
    lockcore_lock *lock = line->holder;
    lc_claim_lose(line->claim);
    line->holder = NULL;
    line->claim = NULL;
    DL_APPEND(line->lost, lock);
    atomic_store(&lock->expiry.at, 0);
    set_status(lock, LOCKCORE_LOST);
    line->client->stats.losses++;
    report(line, line->client->options.on_loss, lock);
    review_claim(line);
}

void lc_line_renewed(lc_line *line)
{
    if (!lc_expiry_move(&line->holder->expiry, lc_lease_end(&line->claim->lease))) {
        lc_line_lose(line);
        return;
    }
    line->client->stats.renewals++;
    report(line, line->client->options.on_renewal, line->holder);
}

void lc_line_not_yet(lc_line *line, lockcore_status standing, bool ends_a_try)
{
    tell_waiters(line, standing, ends_a_try);
    review_claim(line);
}

void lc_line_start_over(lc_line *line, lockcore_status standing)
{
    give_up_claim(line, clock_now());
    lc_line_not_yet(line, standing, standing == LOCKCORE_DENIED);
}
