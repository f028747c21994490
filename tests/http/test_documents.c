/* Holds openapi.json and the manual against the program. */
#include <stdio.h>
#include <stdlib.h>

#include "service/http/problem.h"
#include "service/http/routes.h"
#include "tests/http/raw.h"

#define DOCUMENTED_ADDRESS "localhost:8080"

static char *read_file(rig *r, const char *path)
{
    FILE *file = fopen(path, "r");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    enum {
        MOST = 256 * 1024
    };
    char *text = rig_allocate(r, MOST + 1);
    ck_assert_uint_lt(fread(text, 1, MOST, file), MOST);
    fclose(file);
    return text;
}

static unsigned documented_query(const cJSON *document, const cJSON *call)
{
    unsigned query = 0;
    const cJSON *reference;
    cJSON_ArrayForEach (reference, rig_json_at(call, "parameters")) {
        const cJSON *parameter = rig_json_at(rig_json_at(document, "components.parameters"),
                                             strrchr(rig_json_text(reference, "$ref"), '/') + 1);
        const char *name = rig_json_text(parameter, "name");
        if (strcmp(rig_json_text(parameter, "in"), "query") == 0)
            query |= strcmp(name, "limit") == 0   ? QUERY_LIMIT
                     : strcmp(name, "after") == 0 ? QUERY_AFTER
                     : strcmp(name, "sku") == 0   ? QUERY_SKU
                                                  : ~0U;
    }
    return query;
}

START_TEST(openapi_has_exactly_the_routes_problems_and_limits)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    const cJSON *document = rig_call(instance, "GET", "/openapi.json", NULL)->json;
    ck_assert_str_eq(rig_json_text(document, "info.version"), STOCKLOCK_VERSION);

    const cJSON *paths = rig_json_at(document, "paths"), *path;
    int unmatched = 0;
    cJSON_ArrayForEach (path, paths)
        unmatched += cJSON_GetArraySize(path);
    for (const route *each = routes; each->method != NULL; each++, unmatched--) {
        const cJSON *call =
            cJSON_GetObjectItem(cJSON_GetObjectItemCaseSensitive(paths, each->path), each->method);
        ck_assert_msg(call != NULL, "%s %s is not described", each->method, each->path);
        ck_assert_uint_eq(documented_query(document, call), each->query);
        ck_assert_int_eq(rig_json_at(call, "security") != NULL, each->probe);
        ck_assert_int_eq(rig_json_at(call, "responses.504") != NULL, each->changes);
    }
    ck_assert_int_eq(unmatched, 0);

    const cJSON *schemas = rig_json_at(document, "components.schemas");
    const cJSON *types = rig_json_at(schemas, "Problem.properties.type.enum");
    ck_assert_int_eq(cJSON_GetArraySize(types), PROBLEM_COUNT - 1);
    for (int kind = 1; kind < PROBLEM_COUNT; kind++)
        ck_assert_str_eq(cJSON_GetArrayItem(types, kind - 1)->valuestring,
                         problem_type_of(kind)->type);
    ck_assert_int_eq(rig_json_number(schemas, "Sku.maxLength"), SKU_MAX);
    ck_assert_int_eq(rig_json_number(schemas, "Cart.properties.items.maxItems"), CART_LINES_MAX);
    ck_assert_int_eq(rig_json_number(schemas, "Line.properties.quantity.maximum"), QUANTITY_MAX);
}
END_TEST

START_TEST(the_manual_names_every_problem_flag_and_metric)
{
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    rig *r = instance->rig;
    const char *api = read_file(r, "docs/api.md"), *operations = read_file(r, "docs/operations.md");
    for (int kind = 1; kind < PROBLEM_COUNT; kind++) {
        const problem_type *type = problem_type_of(kind);
        ASSERT_HOLDS(api, rig_format(r, "| %u | `%s` |", type->status, type->type));
    }
    char name[64];
    const char *help = rig_run(r, RIG_LIST("stocklockd", "--help"), NULL).output;
    for (const char *at = help; (at = strstr(at + 1, "\n  --")) && sscanf(at, "%63s", name) == 1;)
        ASSERT_HOLDS(operations, name);
    const char *metrics = rig_call(instance, "GET", "/metrics", NULL)->body;
    for (const char *at = metrics;
         (at = strstr(at + 1, "# TYPE")) && sscanf(at, "# TYPE %63s", name) == 1;)
        ASSERT_HOLDS(operations, name);
}
END_TEST

/* Runs the line against our own instance. A "# 409" at its end names the refusal that it shows. */
static void run_curl_line(rig_instance *instance, const char *line)
{
    rig *r = instance->rig;
    const char *command = "", *rest = line;
    for (const char *at; (at = strstr(rest, DOCUMENTED_ADDRESS)) != NULL;
         rest = at + strlen(DOCUMENTED_ADDRESS))
        command =
            rig_format(r, "%s%.*slocalhost:%d", command, (int)(at - rest), rest, instance->port);
    rig_result result = rig_run(r, RIG_LIST("sh", "-c", rig_format(r, "%s%s", command, rest)),
                                RIG_LIST("no_proxy=*"));
    ck_assert_msg(result.status == 0 && *result.output != '\0', "%s\n%s", line, result.errors);

    const char *comment = strstr(line, " # ");
    long refusal = comment != NULL ? strtol(comment + strlen(" # "), NULL, 10) : 0;
    if (refusal >= 400)
        ASSERT_HOLDS(result.output, rig_format(r, "\"status\":%ld,", refusal));
    else
        ck_assert_msg(strstr(result.output, "\",\"title\":\"") == NULL, "%s\n%.500s", line,
                      result.output);
}

START_TEST(the_curl_lines_work_as_pasted)
{
    const char *const pages[] = {"docs/api.md", "docs/operations.md", "README.md"};
    rig_instance *instance = raw_shop(NULL, NULL)->instances[0];
    char *text = read_file(instance->rig, pages[_i]);
    for (char *at = text; (at = strstr(at, "\\\n")) != NULL;)
        at[0] = at[1] = ' ';

    int count = 0;
    bool in_shell_block = false;
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        if (strncmp(line, "```", strlen("```")) == 0)
            in_shell_block = strcmp(line, "```sh") == 0;
        if (in_shell_block && strncmp(line, "curl", strlen("curl")) == 0) {
            ck_assert_msg(strstr(line, DOCUMENTED_ADDRESS) != NULL, "aims elsewhere: %s", line);
            run_curl_line(instance, line);
            count++;
        }
    }
    ck_assert_int_gt(count, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http documents");
    TCase *all = test_case(suite, "documents");
    tcase_add_test(all, openapi_has_exactly_the_routes_problems_and_limits);
    tcase_add_test(all, the_manual_names_every_problem_flag_and_metric);
    tcase_add_loop_test(all, the_curl_lines_work_as_pasted, 0, 3);
    return suite;
}
