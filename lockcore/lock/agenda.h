/* Things to do, soonest first: a binary heap of items that live inside their owners. One thread at
 * a time. Zeroed is empty, for an agenda and for an item. */
#ifndef LOCKCORE_LOCK_AGENDA_H
#define LOCKCORE_LOCK_AGENDA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t due;
    size_t place; /* from 1; 0 if it is not on the agenda */
} lc_agenda_item;

typedef struct {
    lc_agenda_item **heap;
    size_t count, room;
} lc_agenda;

/* Makes room for `count` items, so that setting them cannot fail. False if memory ran out. */
bool lc_agenda_reserve(lc_agenda *agenda, size_t count);

/* Adds or moves an item; CLOCK_NEVER takes it off. */
void lc_agenda_set(lc_agenda *agenda, lc_agenda_item *item, int64_t due);

/* CLOCK_NEVER if there is nothing to do. */
int64_t lc_agenda_next(const lc_agenda *agenda);

/* Takes off the soonest item if it is due; otherwise NULL. */
lc_agenda_item *lc_agenda_take(lc_agenda *agenda, int64_t now);

void lc_agenda_free(lc_agenda *agenda);

#endif
