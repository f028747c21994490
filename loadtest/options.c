#include "loadtest/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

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

const matrix_mode *options_one_mode(const flag_set *set, const char *lock)
{
    size_t modes[MATRIX_MODES];
    if (options_choose(set, &lock_menu, lock, modes) != 1)
        flags_refuse(set, "--lock takes one mode here");
    return &matrix_modes[modes[0]];
}

const char *options_sku(const flag_set *set, const char *typed)
{
    static char sku[SKU_MAX + 1];
    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)typed);
    bool good = composed != NULL && *composed != '\0' &&
                snprintf(sku, sizeof sku, "%s", composed) <= SKU_MAX;
    free(composed);
    for (const char *at = sku; good && *at != '\0'; at++)
        good = !iscntrl((unsigned char)*at);
    if (!good)
        flags_refuse(set, "--sku takes 1 to %d bytes of UTF-8 without control characters", SKU_MAX);
    return sku;
}

void options_check_writable(const flag_set *set, const char *name, const char *path)
{
    if (path == NULL)
        return;
    FILE *file = fopen(path, "ae");
    if (file == NULL)
        flags_refuse(set, "%s: cannot write %s: %s", name, path, strerror(errno));
    fclose(file);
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
