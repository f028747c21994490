/* schema/redis/commit.lua describes both formats. */
#include <stdlib.h>

#include "service/store/redis/entry.h"
#include "service/store/redis/redis_store.h"

#define HEADER_ARGS 5
#define ROW_TEXT_MAX (4 * REDIS_DIGITS)

/* The arguments, and behind them in the same allocation the bytes that they point to. */
typedef struct {
    redis_arg *args;
    size_t count;
    char *bytes;
} encoder;

static void add(encoder *out, const void *data, size_t size)
{
    out->args[out->count++] = (redis_arg){data, size};
}

/* Makes an argument of the bytes that were written up to `end`. */
static void add_written(encoder *out, char *end)
{
    add(out, out->bytes, (size_t)(end - out->bytes));
    out->bytes = end;
}

static void add_four(encoder *out, int64_t a, int64_t b, int64_t c, int64_t d)
{
    const int64_t numbers[] = {a, b, c, d};
    char *end = out->bytes;
    for (size_t i = 0; i < 4; i++) {
        char digits[REDIS_DIGITS];
        redis_arg text = redis_number(digits, numbers[i]);
        end = mempcpy(end, text.data, text.size);
        *end++ = ' ';
    }
    add_written(out, end - 1);
}

static void add_changes(encoder *out, const store_commit *commit)
{
    const stock_change *first = commit->changes;
    size_t count = commit->change_count;
    for (size_t i = 0; i < count; i++)
        add(out, first[i].read->sku, strlen(first[i].read->sku));
    for (size_t i = 0; i < count; i++) {
        const stock_change *change = &first[i];
        const stock_row *read = change->read;
        if (commit->rule != STORE_FENCED)
            add_four(out, change->available, change->sold_delta, change->supplied_delta,
                     change->overwrites);
        else if (read->version != 0)
            add_four(out, read->available, read->sold, read->supplied, (int64_t)read->version);
        else
            add(out, "", 0);
    }
    for (size_t i = 0; i < count && commit->rule == STORE_FENCED; i++) {
        const stock_row *read = first[i].read;
        add_four(out, first[i].available, read->sold + first[i].sold_delta,
                 read->supplied + first[i].supplied_delta, (int64_t)read->version + 1);
    }
}

static size_t add_keys(encoder *out, const store_commit *commit)
{
    size_t count = 0;
    char *ids = out->bytes;
    for (size_t i = 0; i < commit->order_count; i++) {
        const order_entry *entry = &commit->orders[i];
        if (entry->key == NULL)
            continue;
        add(out, entry->key, strlen(entry->key));
        ids = mempcpy(ids, &entry->order->id, sizeof(order_id));
        count++;
    }
    add_written(out, ids);
    return count;
}

static size_t add_entries(encoder *out, const store_commit *commit)
{
    size_t count = 0;
    for (size_t done = 0, size; done < commit->order_count; count++) {
        done += entry_pack(commit->orders + done, commit->order_count - done,
                           (unsigned char *)out->bytes, &size);
        add_written(out, out->bytes + size);
    }
    return count;
}

static void add_commit(encoder *out, const store_commit *commit)
{
    static const char *const rules[] = {
        [STORE_FENCED] = "fenced", [STORE_BLIND] = "blind", [STORE_ATOMIC] = "atomic"};
    redis_arg *header = &out->args[out->count];
    out->count += HEADER_ARGS;
    add_changes(out, commit);
    size_t key_count = add_keys(out, commit);
    for (size_t i = 0; i < commit->cancel_count; i++)
        add(out, &commit->cancels[i]->id, sizeof(order_id));
    size_t entry_count = add_entries(out, commit);

    const size_t counts[] = {commit->change_count, key_count, commit->cancel_count, entry_count};
    header[0] = redis_text(rules[commit->rule]);
    for (size_t i = 1; i < HEADER_ARGS; i++, out->bytes += REDIS_DIGITS)
        header[i] = redis_number(out->bytes, (int64_t)counts[i - 1]);
}

redis_arg *group_encode(const commit_slot *group, size_t reserved, size_t *count)
{
    size_t most_args = reserved;
    size_t most_bytes = 0;
    for (const commit_slot *member = group; member != NULL; member = member->next) {
        const store_commit *commit = member->commit;
        most_args += HEADER_ARGS + 3 * commit->change_count + 2 * commit->order_count + 1 +
                     commit->cancel_count;
        most_bytes += (HEADER_ARGS * REDIS_DIGITS) + commit->change_count * 2 * ROW_TEXT_MAX;
        for (size_t i = 0; i < commit->order_count; i++)
            most_bytes += sizeof(order_id) + entry_room_for(commit->orders[i].order);
    }
    encoder out = {.args = malloc(most_args * sizeof(redis_arg) + most_bytes), .count = reserved};
    if (out.args == NULL)
        return NULL;
    out.bytes = (char *)(out.args + most_args);
    for (const commit_slot *member = group; member != NULL; member = member->next)
        add_commit(&out, member->commit);
    *count = out.count;
    return out.args;
}

static const char *decode_new_rows(const store_commit *commit, const char *outcome)
{
    for (size_t i = 0; i < commit->change_count; i++) {
        stock_change *change = &commit->changes[i];
        memcpy(change->after.sku, change->read->sku, sizeof change->after.sku);
        outcome = script_parse_row(outcome, &change->after);
        if (outcome == NULL || *outcome++ != ';')
            return NULL;
    }
    return outcome;
}

bool group_decode(commit_slot *group, const char *outcome)
{
    for (commit_slot *member = group; member != NULL && outcome != NULL; member = member->next) {
        char letter = *outcome++;
        if (letter != 'O' && letter != 'S' && letter != 'R')
            return false;
        member->status = letter == 'O' ? STORE_OK : letter == 'S' ? STORE_STALE : STORE_RACED;
        if (member->status == STORE_OK && member->commit->rule == STORE_ATOMIC)
            outcome = decode_new_rows(member->commit, outcome);
    }
    return outcome != NULL && *outcome == '\0';
}
