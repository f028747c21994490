#include "lockcore/lock/agenda.h"

#include <stdlib.h>

#include "common/clock.h"

bool lc_agenda_reserve(lc_agenda *agenda, size_t count)
{
    if (count <= agenda->room)
        return true;
    lc_agenda_item **heap = reallocarray(agenda->heap, 2 * count + 1, sizeof *heap);
    if (heap == NULL)
        return false;
    agenda->heap = heap;
    agenda->room = 2 * count;
    return true;
}

static void put(lc_agenda *agenda, lc_agenda_item *item, size_t place)
{
    agenda->heap[place] = item;
    item->place = place;
}

/* Fills the hole at `place` with `item`, moving the hole up or down until the item fits. */
static void settle(lc_agenda *agenda, lc_agenda_item *item, size_t place)
{
    lc_agenda_item **heap = agenda->heap;
    for (; place > 1 && heap[place / 2]->due > item->due; place /= 2)
        put(agenda, heap[place / 2], place);
    for (size_t child = 2 * place; child <= agenda->count; place = child, child *= 2) {
        if (child < agenda->count && heap[child + 1]->due < heap[child]->due)
            child++;
        if (heap[child]->due >= item->due)
            break;
        put(agenda, heap[child], place);
    }
    put(agenda, item, place);
}

void lc_agenda_set(lc_agenda *agenda, lc_agenda_item *item, int64_t due)
{
    item->due = due;
    if (due != CLOCK_NEVER) {
        settle(agenda, item, item->place != 0 ? item->place : ++agenda->count);
    } else if (item->place != 0) {
        lc_agenda_item *last = agenda->heap[agenda->count--];
        if (last != item)
            settle(agenda, last, item->place);
        item->place = 0;
    }
}

int64_t lc_agenda_next(const lc_agenda *agenda)
{
    return agenda->count == 0 ? CLOCK_NEVER : agenda->heap[1]->due;
}

lc_agenda_item *lc_agenda_take(lc_agenda *agenda, int64_t now)
{
    if (lc_agenda_next(agenda) > now)
        return NULL;
    lc_agenda_item *item = agenda->heap[1];
    lc_agenda_set(agenda, item, CLOCK_NEVER);
    return item;
}

void lc_agenda_free(lc_agenda *agenda)
{
    free(agenda->heap);
}
