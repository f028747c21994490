#include "lockcore/lock/lease.h"

#include "common/clock.h"

/* Redis rounds to milliseconds, and its clock may run a little faster than ours. */
static int64_t margin(const lc_terms *terms)
{
    return terms->length / 50 + 2 * NS_PER_MS;
}

/* A third of the lease, moved back onto a grid so that many locks share one wake-up and script. */
static int64_t renewal_after(const lc_terms *terms, int64_t asked_at)
{
    int64_t due = asked_at + terms->length / 3;
    return terms->renews ? due - due % (terms->length / 32) : CLOCK_NEVER;
}

bool lc_lease_begin(lc_lease *lease, const lc_terms *terms, int64_t asked_at, int64_t now)
{
    *lease = (lc_lease){.valid_until = asked_at + terms->length - margin(terms),
                        .hold_ends = CLOCK_NEVER,
                        .renew_at = renewal_after(terms, asked_at)};
    return now - asked_at <= terms->length / 2;
}

void lc_lease_start_hold(lc_lease *lease, const lc_terms *terms, int64_t now)
{
    if (terms->longest_hold > 0)
        lease->hold_ends = now + terms->longest_hold;
}

void lc_lease_confirm(lc_lease *lease, const lc_terms *terms, int64_t asked_at, int64_t now)
{
    int64_t valid_until = asked_at + terms->length - margin(terms);
    if (now >= lc_lease_end(lease) || !terms->renews || valid_until < lease->valid_until)
        return;
    lease->valid_until = valid_until;
    lease->renew_at = renewal_after(terms, asked_at);
}

int64_t lc_lease_end(const lc_lease *lease)
{
    return clock_earlier(lease->valid_until, lease->hold_ends);
}

int64_t lc_lease_due(const lc_lease *lease)
{
    if (lease->valid_until >= lease->hold_ends)
        return lease->hold_ends;
    return clock_earlier(lease->renew_at, lease->valid_until);
}

lc_lease_verdict lc_lease_step(lc_lease *lease, int64_t now)
{
    if (now >= lc_lease_end(lease))
        return LC_LEASE_OVER;
    if (now < lc_lease_due(lease))
        return LC_LEASE_STANDS;
    lease->renew_at = CLOCK_NEVER;
    return LC_LEASE_RENEW;
}

int64_t lc_expiry_left(lc_expiry *expiry, int64_t now)
{
    int64_t at = atomic_load(&expiry->at);
    while (at != 0 && now >= at) {
        if (atomic_compare_exchange_weak(&expiry->at, &at, 0))
            return 0;
    }
    return at == 0 ? 0 : at - now;
}

bool lc_expiry_move(lc_expiry *expiry, int64_t to)
{
    int64_t at = atomic_load(&expiry->at);
    return at != 0 && atomic_compare_exchange_strong(&expiry->at, &at, to);
}
