#include "loadtest/soak/schedule.h"

#include "common/random.h"

enum {
    CALM_MS = 200, /* selling goes undisturbed for this long before a round's first fault */
    SPREAD_MS = 150,
    /* Longer than an instance tries to learn what became of a commit, so that it must answer 504.
     */
    OUTAGE_MS = 1500
};

/* Freezes are the most common, since only some catch a holder between its read and its write. */
const fault_traits fault_kinds[FAULT_KINDS] = {
    [FAULT_KILL] = {"kill", "instance killed", TARGET_INSTANCE, 2, .ends_instance = true},
    [FAULT_RESTART] = {"restart", "instance restarted", TARGET_INSTANCE, 1, .ends_instance = true},
    [FAULT_FREEZE] = {"freeze", "instance frozen", TARGET_INSTANCE, 8},
    [FAULT_LOCK_RESTART] = {"lock-restart", "lock server restarted", TARGET_LOCK_SERVER, 1},
    [FAULT_LOCK_WIPE] = {"lock-wipe", "lock server wiped", TARGET_LOCK_SERVER, 1},
    [FAULT_FAILOVER] = {"lock-failover", "lock server failed over", TARGET_LOCK_SERVER, 1},
    [FAULT_LOCK_DROP] = {"lock-link-drop", "lock link lost messages", TARGET_LOCK_LINK, 2},
    [FAULT_LOCK_DELAY] = {"lock-link-delay", "lock link delayed", TARGET_LOCK_LINK, 2},
    [FAULT_LOCK_CUT] = {"lock-link-cut", "lock link cut", TARGET_LOCK_LINK, 2},
    [FAULT_STORE_KILL] = {"store-kill", "store killed", TARGET_STORE_SERVER, 1},
    [FAULT_STORE_DROP] = {"store-link-drop", "store link lost messages", TARGET_STORE_LINK, 1},
    [FAULT_STORE_DELAY] = {"store-link-delay", "store link delayed", TARGET_STORE_LINK, 2},
    [FAULT_STORE_CUT] = {"store-link-cut", "store link cut", TARGET_STORE_LINK, 2},
    [FAULT_STORE_OUTAGE] = {"store-link-outage", "store link long silent", TARGET_STORE_LINK, 1},
};

schedule schedule_start(uint64_t seed, bool redis_store)
{
    return (schedule){.random = seed, .redis_store = redis_store};
}

static size_t pick(schedule *self, size_t choices)
{
    return (size_t)(random_next(&self->random) % choices);
}

static void shuffle_new_deck(schedule *self)
{
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        fault_target target = fault_kinds[kind].target;
        if (!self->redis_store && (target == TARGET_STORE_SERVER || target == TARGET_STORE_LINK))
            continue;
        for (int card = 0; card < fault_kinds[kind].cards; card++) {
            size_t place = pick(self, self->cards_left + 1);
            self->deck[self->cards_left++] = self->deck[place];
            self->deck[place] = kind;
        }
    }
}

static bool can_strike(fault_kind kind, int instance)
{
    fault_target target = fault_kinds[kind].target;
    if (target == TARGET_LOCK_SERVER || target == TARGET_STORE_SERVER)
        return instance == NO_INSTANCE;
    if (instance == NO_INSTANCE)
        return false;
    if (fault_kinds[kind].ends_instance)
        return instance >= SOAK_SURVIVORS;
    return target != TARGET_LOCK_LINK || has_lock_proxy(instance);
}

static bool fits(const fault_round *round, fault_kind kind, int instance)
{
    fault_target target = fault_kinds[kind].target;
    int alike = 0;
    for (const fault *other = round->faults; other < round->faults + round->count; other++) {
        if (fault_kinds[other->kind].target != target)
            continue;
        if (other->instance == instance)
            return false;
        alike++;
    }
    return can_strike(kind, instance) && alike + 1 < SOAK_INSTANCES;
}

/* False if the round has no room for this kind. An empty round has room for any. */
static bool deal(schedule *self, fault_round *round, fault_kind kind)
{
    int places[SOAK_INSTANCES + 1];
    size_t count = 0;
    for (int instance = NO_INSTANCE; instance < SOAK_INSTANCES; instance++)
        if (fits(round, kind, instance))
            places[count++] = instance;
    if (count == 0)
        return false;

    fault *dealt = &round->faults[round->count++];
    dealt->kind = kind;
    dealt->instance = places[pick(self, count)];
    dealt->hits_replies = pick(self, 2) == 0;
    dealt->after_ms = CALM_MS + random_between(&self->random, 0, SPREAD_MS);
    /* A freeze outlasts the lease; the others may end before it does. */
    int64_t least_ms = kind == FAULT_FREEZE ? SOAK_LEASE_MS * 3 / 2 : SOAK_LEASE_MS / 5;
    dealt->lasts_ms = random_between(&self->random, least_ms, SOAK_LEASE_MS * 5 / 2);
    dealt->delay_ms = random_between(&self->random, 1, dealt->lasts_ms);
    if (kind == FAULT_STORE_OUTAGE) {
        dealt->hits_replies = true;
        dealt->lasts_ms = OUTAGE_MS;
    }
    return true;
}

fault_round schedule_next(schedule *self)
{
    fault_round round = {0};
    size_t wanted = 2 + pick(self, MOST_FAULTS_A_ROUND - 1);
    while (round.count < wanted) {
        if (self->cards_left == 0)
            shuffle_new_deck(self);
        if (!deal(self, &round, self->deck[self->cards_left - 1]))
            break;
        self->cards_left--;
    }
    return round;
}
