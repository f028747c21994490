#include "loadtest/sale/rush.h"

enum {
    PAUSE_AFTER_TROUBLE_MS = 20
};

bool rush_next(void *context, int buyer, const history_entry *last, driver_step *step)
{
    rush *self = context;
    if (self->begun == self->orders)
        return false;
    self->begun++;
    int instance = last != NULL ? last->instance : buyer;
    /* A dead instance refuses faster than a live one sells, and would draw nearly every order. */
    if (last != NULL && (last->status == STATUS_NOT_SENT || last->status == STATUS_NO_ANSWER)) {
        instance++;
        step->delay_ms = PAUSE_AFTER_TROUBLE_MS;
    }
    step->ask = (history_entry){.kind = ASK_ORDER,
                                .quantity = self->quantity,
                                .key = self->keys ? (uint64_t)self->begun : 0,
                                .instance = (uint16_t)(instance % self->instances)};
    return true;
}
