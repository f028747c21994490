#include <cjson/cJSON.h>
#include <inttypes.h>
#include <math.h>

#include "loadtest/matrix/output.h"
#include "loadtest/matrix/story.h"
#include "loadtest/sale/output.h"

static cJSON *describe_event(const matrix_cell *cell, size_t index)
{
    const matrix_event *event = &cell->seen.events[index];
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "ms", round(story_ms(&cell->seen, event) * 10) / 10);
    if (event->buyer != NOBODY)
        cJSON_AddStringToObject(json, "who", event->buyer == BUYER_A ? "A" : "B");
    cJSON_AddStringToObject(json, "event", event_name(event->kind));
    if (event->kind == EVENT_READ || event->kind == EVENT_WROTE)
        cJSON_AddNumberToObject(json, "available", (double)event->detail);
    if (event->kind == EVENT_ANSWERED)
        cJSON_AddNumberToObject(json, "status", (double)event->detail);
    if (event->kind == EVENT_LOCKED && event->detail != 0) {
        char token[24];
        snprintf(token, sizeof token, "%" PRId64, event->detail);
        cJSON_AddStringToObject(json, "token", token);
    }
    if (cell_outcome_is_failure(cell->verdict.outcome) && index == cell->verdict.wrong_event)
        cJSON_AddTrueToObject(json, "wrong");
    return json;
}

static cJSON *describe_cell(const matrix_cell *cell)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "lock", cell->mode->name);
    cJSON_AddStringToObject(json, "scenario", cell->scene->name);
    cJSON_AddStringToObject(json, "outcome", cell_outcome_name(cell->verdict.outcome));
    cJSON_AddStringToObject(json, "reason", cell->verdict.reason.text);
    cJSON_AddNumberToObject(json, "takes", cell->takes);
    cJSON *events = cJSON_AddArrayToObject(json, "events");
    for (size_t i = 0; i < cell->seen.event_count; i++)
        cJSON_AddItemToArray(events, describe_event(cell, i));
    return json;
}

void matrix_print_json(const matrix_grid *grid)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "store", grid->redis_store ? "redis" : "sqlite");
    cJSON *cells = cJSON_AddArrayToObject(json, "cells");
    for (size_t row = 0; row < grid->mode_count; row++) {
        for (size_t column = 0; column < grid->scenario_count; column++)
            cJSON_AddItemToArray(cells, describe_cell(&grid->cells[row][column]));
    }
    print_json(json);
}
