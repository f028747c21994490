/* What must hold after any request has been parsed, whatever its bytes. */
#ifndef TESTS_FUZZ_HTTP_CHECKS_H
#define TESTS_FUZZ_HTTP_CHECKS_H

#include <assert.h>
#include <cJSON.h>
#include <stdlib.h>

#include "service/http/reply.h"
#include "service/http/sku.h"
#include "service/http/unicode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A SKU that was accepted names the same item when a client sends it back. */
static inline void check_sku(const char *sku)
{
    char again[SKU_MAX + 1];
    problem refusal;
    assert(sku_read(sku, "sku", again, &refusal) && strcmp(again, sku) == 0);
}

/* The reply is UTF-8 and JSON, and the user's text has stayed inside its detail. */
static inline void check_refusal(const request *refused)
{
    assert(refused->refusal.kind != PROBLEM_NONE);
    reply answer = {0};
    reply_with_refusal(&answer, refused);
    assert(unicode_valid_prefix(answer.body.bytes, answer.body.length) == answer.body.length);
    cJSON *json = cJSON_ParseWithOpts(answer.body.bytes, NULL, true);
    assert(cJSON_GetArraySize(json) == 4);
    assert(strcmp(cJSON_GetArrayItem(json, 3)->valuestring, refused->refusal.detail) == 0);
    cJSON_Delete(json);
    reply_clear(&answer);
}

#endif
