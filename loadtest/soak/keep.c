/* Keeps what is needed to find out why a run failed. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "loadtest/report/page.h"
#include "loadtest/soak/output.h"

typedef struct {
    const soak_record *record;
    arena *arena;
} evidence;

static void write_history(FILE *out, const evidence *kept)
{
    history_write(&kept->record->told, out); /* an error stays on the stream */
}

static void write_stored(FILE *out, const evidence *kept)
{
    const shop_books *books = &kept->record->books;
    for (size_t i = 0; i < books->order_count; i++) {
        const stored_order *line = &books->orders[i];
        char id[UUID_STR_LEN];
        uuid_unparse_lower(line->id, id);
        fprintf(out,
                "{\"id\":\"%s\",\"item\":%" PRIu32 ",\"quantity\":%" PRId64 ",\"cancelled\":%s}\n",
                id, line->item, line->quantity, line->cancelled ? "true" : "false");
    }
}

static void write_result(FILE *out, const evidence *kept)
{
    cJSON *json = soak_as_json(kept->record);
    char *text = rig_need(cJSON_Print(json));
    fprintf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(json);
}

static void write_log(FILE *out, int instance, rig_process *process)
{
    fprintf(out, "== instance %d, process %d\n%s", instance, rig_pid(process), rig_errors(process));
}

static void write_logs(FILE *out, const evidence *kept)
{
    for (int i = 0; i < SOAK_INSTANCES; i++) {
        for (const past_process *past = kept->arena->seats[i].past; past != NULL; past = past->next)
            write_log(out, i, past->process);
        write_log(out, i, kept->arena->shop->instances[i]->process);
    }
}

static const struct {
    const char *name;
    void (*write)(FILE *out, const evidence *kept);
} files[] = {{"result.json", write_result},
             {"instances.log", write_logs},
             {"history.jsonl", write_history},
             {"stored.jsonl", write_stored}};

const char *soak_keep(const soak_record *record, arena *shop, cause *why)
{
    /* Beside the rig's own folder, which goes when the run ends. */
    const char *scratch = rig_folder(shop->rig);
    char *folder = rig_format(shop->rig, "%.*s/stocklock-soak-XXXXXX",
                              (int)(strrchr(scratch, '/') - scratch), scratch);
    if (mkdtemp(folder) == NULL) {
        cause_set(why, "cannot make %s: %s", folder, strerror(errno));
        return NULL;
    }
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        const char *path = rig_format(shop->rig, "%s/%s", folder, files[i].name);
        FILE *out = report_file_open(path, why);
        if (out == NULL)
            return NULL;
        files[i].write(out, &(evidence){record, shop});
        if (!report_file_close(out, path, why))
            return NULL;
    }
    return folder;
}
