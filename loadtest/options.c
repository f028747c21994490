#include "loadtest/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "service/shop.h"

#define SEPARATORS ", \t\r\n"

static const char *mode_name(size_t index)
{
    return matrix_modes[index].name;
}

const option_menu lock_menu = {"--lock", MATRIX_MODES, mode_name};

static bool is_word(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(word, name, length) == 0;
}

static size_t add_once(size_t *chosen, size_t count, size_t entry)
{
    for (size_t i = 0; i < count; i++)
        if (chosen[i] == entry)
            return count;
    chosen[count] = entry;
    return count + 1;
}

size_t options_choose(const flag_set *set, const option_menu *menu, const char *list,
                      size_t *chosen)
{
    size_t count = 0;
    list += strspn(list, SEPARATORS);
    do {
        size_t length = strcspn(list, SEPARATORS);
        cause names = {""};
        bool known = false;
        for (size_t i = 0; i < menu->count; i++) {
            if (is_word(list, length, menu->name(i)) || is_word(list, length, "all")) {
                count = add_once(chosen, count, i);
                known = true;
            }
            cause_set(&names, "%s%s%s", names.text, i > 0 ? ", " : "", menu->name(i));
        }
        if (!known)
            flags_refuse(set, "%s: \"%.*s\" is not one of %s", menu->flag, (int)length, list,
                         names.text);
        list += length;
        list += strspn(list, SEPARATORS);
    } while (*list != '\0');
    return count;
}

void options_check_sku(const flag_set *set, const char *sku)
{
    if (sku == NULL)
        return;
    size_t length = 0;
    while (sku[length] != '\0' && !iscntrl((unsigned char)sku[length]))
        length++;
    if (length == 0 || length > SKU_MAX || sku[length] != '\0')
        flags_refuse(set, "--sku takes 1 to %d bytes without control characters", SKU_MAX);
}

bool options_store_is_redis(const flag_set *set, const char *store)
{
    /* The value is not repeated: it may be a URL with a password. */
    if (strcasecmp(store, "redis") != 0 && strcasecmp(store, "sqlite") != 0)
        flags_refuse(set, "--store takes the word sqlite or redis; the store itself is private");
    return strcasecmp(store, "redis") == 0;
}

rig_shop_options options_for_shop(rig *r, const shop_choice *choice, bool redis_store,
                                  const char *lock)
{
    const struct {
        const char *name;
        int64_t value;
    } passed[] = {
        {"batch", choice->batch}, {"lease-ms", choice->lease_ms}, {"work-ms", choice->work_ms}};
    size_t most = sizeof passed / sizeof *passed, count = 0;
    const char **flags = rig_allocate(r, (most + 1) * sizeof *flags);
    for (size_t i = 0; i < most; i++)
        if (passed[i].value >= 0)
            flags[count++] = rig_format(r, "--%s=%" PRId64, passed[i].name, passed[i].value);
    return (rig_shop_options){
        .instances = (int)choice->instances,
        .lock = lock,
        .redis_store = redis_store,
        .store = redis_store ? NULL : rig_path(r, rig_format(r, "stocklock-%s.db", lock)),
        .flags = flags};
}
