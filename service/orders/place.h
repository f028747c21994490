/* The order code. Every mode runs it, and differs only in its guard and the store's rule:
 *
 *     acquire                               the caller: dispatcher.c or side_by_side.c
 *         re-enter                          deducting stock takes the lock that it needs
 *             read, check, work, write
 *         release
 *     release
 */
#ifndef SERVICE_ORDERS_PLACE_H
#define SERVICE_ORDERS_PLACE_H

#include "service/orders/batch.h"
#include "service/orders/desk.h"

/* The calling thread has acquired `holds`, one for each row of the batch. This serves the batch
 * and then releases the holds, except those marked in `keep` (which may be NULL). Afterwards each
 * operation either has its outcome and is the caller's to answer, or has `again` in its verdict. */
void place_batch(desk *shop, batch *work, guard_hold **holds, const bool *keep);

#endif
