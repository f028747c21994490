#include "loadtest/sale/history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/clock.h"
#include "loadtest/rig/rig.h"

void history_add(history *self, const history_entry *entry)
{
    if (self->count == self->room) {
        self->room = self->room > 0 ? 2 * self->room : 1024;
        self->entries = rig_need(reallocarray(self->entries, self->room, sizeof *entry));
    }
    self->entries[self->count++] = *entry;
}

void history_free(history *self)
{
    free(self->entries);
    self->entries = NULL;
    self->count = self->room = 0;
}

told_outcome history_outcome(const history_entry *entry)
{
    if (entry->status == (entry->kind == ASK_ORDER ? 201 : 200))
        return TOLD_SUCCEEDED;
    /* Any other 5xx may be a balancer's, which cannot know what became of the request. */
    bool refused = entry->status == STATUS_NOT_SENT || entry->status == 503 ||
                   (entry->status >= 400 && entry->status < 500);
    return refused ? TOLD_REFUSED : TOLD_UNKNOWN;
}

void history_split_carts(const history *self, history *lines)
{
    for (const history_entry *entry = self->entries; entry < self->entries + self->count; entry++) {
        bool sold_out = entry->status == STATUS_OUT_OF_STOCK;
        history_entry line = *entry;
        line.second_quantity = 0;
        if (!entry->second_was_short)
            history_add(lines, &line);
        line.item = entry->second_item;
        line.quantity = entry->second_quantity;
        if (line.quantity != 0 && (!sold_out || entry->second_was_short))
            history_add(lines, &line);
    }
}

bool history_write(const history *self, FILE *out)
{
    static const char *const kinds[] = {"order", "cancel", "adjust"};
    static const char *const outcomes[] = {"succeeded", "refused", "unknown"};
    for (size_t i = 0; i < self->count; i++) {
        const history_entry *entry = &self->entries[i];
        char id[UUID_STR_LEN] = "";
        if (!uuid_is_null(entry->id))
            uuid_unparse_lower(entry->id, id);
        fprintf(out,
                "{\"ask\":\"%s\",\"item\":%" PRIu32 ",\"quantity\":%" PRId64 ",\"key\":\"%" PRIu64
                "\",\"id\":\"%s\",\"instance\":%d,\"sent_us\":%" PRId64 ",\"answered_us\":%" PRId64
                ",\"status\":%d,\"outcome\":\"%s\"",
                kinds[entry->kind], entry->item, entry->quantity, entry->key, id, entry->instance,
                entry->sent_at / NS_PER_US, entry->answered_at / NS_PER_US, entry->status,
                outcomes[history_outcome(entry)]);
        if (entry->second_quantity != 0)
            fprintf(out, ",\"second_item\":%" PRIu32 ",\"second_quantity\":%" PRId64,
                    entry->second_item, entry->second_quantity);
        if (entry->second_was_short)
            fputs(",\"second_was_short\":true", out);
        fputs(entry->replayed ? ",\"replayed\":true}\n" : "}\n", out);
    }
    return fflush(out) == 0 && !ferror(out);
}

static int by_duration(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* By nearest rank. */
static double percentile_ms(const int64_t *sorted, size_t count, size_t percent)
{
    size_t rank = (count * percent + 99) / 100;
    return (double)sorted[rank - 1] / (double)NS_PER_MS;
}

history_figures history_summarize(const history *self)
{
    history_figures figures = {.first_odd_status = -1};
    int64_t *durations = rig_need(calloc(self->count + 1, sizeof *durations));
    size_t decided = 0;
    int64_t start = INT64_MAX, end = INT64_MIN;
    for (size_t i = 0; i < self->count; i++) {
        const history_entry *entry = &self->entries[i];
        if (entry->kind != ASK_ORDER)
            continue;
        told_outcome outcome = history_outcome(entry);
        figures.sent++;
        figures.accepted += outcome == TOLD_SUCCEEDED;
        figures.refused += outcome == TOLD_REFUSED;
        figures.unknown += outcome == TOLD_UNKNOWN;
        figures.out_of_stock += entry->status == STATUS_OUT_OF_STOCK;
        if (outcome == TOLD_SUCCEEDED || entry->status == STATUS_OUT_OF_STOCK)
            durations[decided++] = entry->answered_at - entry->sent_at;
        else if (figures.first_odd_status < 0)
            figures.first_odd_status = entry->status;
        start = clock_earlier(start, entry->sent_at);
        end = clock_later(end, entry->answered_at);
    }
    if (end > start)
        figures.seconds = (double)(end - start) / (double)NS_PER_S;
    if (end > start && decided > 0) {
        qsort(durations, decided, sizeof *durations, by_duration);
        figures.orders_per_second = (double)decided / figures.seconds;
        figures.p50_ms = percentile_ms(durations, decided, 50);
        figures.p99_ms = percentile_ms(durations, decided, 99);
    }
    free(durations);
    return figures;
}
