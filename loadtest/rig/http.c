#include "loadtest/rig/http.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "loadtest/rig/internal.h"

/* One request and its reply. The rig keeps the shell; rig_reply_free() gives back the bulk. */
struct rig_pending {
    rig_reply reply; /* first, so that a reply leads back here */
    struct rig_pending *self;
    CURL *transfer;
    struct curl_slist *sent_headers;
    char *body, *headers;
    size_t body_size, headers_size;
    cJSON *json;

    pthread_t thread;
    bool has_thread;
    _Atomic bool done, abandoned;
};

/* cJSON writes a global on every parse. */
static pthread_mutex_t parser_mutex = PTHREAD_MUTEX_INITIALIZER;

cJSON *rig_json_parse(const char *text)
{
    pthread_mutex_lock(&parser_mutex);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    pthread_mutex_unlock(&parser_mutex);
    return json;
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void rig_reply_free(const rig_reply *reply)
{
    rig_pending *call = ((const rig_pending *)reply)->self;
    free(call->body);
    free(call->headers);
    cJSON_Delete(call->json);
    call->body = call->headers = NULL;
    call->json = NULL;
}

static void discard(void *argument)
{
    rig_pending *call = argument;
    call->abandoned = true;
    if (call->has_thread)
        pthread_join(call->thread, NULL);
    rig_reply_free(&call->reply);
}

static int check_abandoned(void *argument, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((rig_pending *)argument)->abandoned;
}

static rig_pending *prepare(rig *r, const rig_request *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    rig_pending *call = rig_allocate(r, sizeof *call);
    call->self = call;
    CURL *transfer = call->transfer = rig_need(curl_easy_init());

    char *url;
    if (asprintf(&url, "%s%s", request->url, request->path != NULL ? request->path : "") < 0)
        rig_fail("out of memory");
    curl_easy_setopt(transfer, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(transfer, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS,
                     (long)(request->timeout_ms > 0 ? request->timeout_ms : RIG_PATIENCE_MS));
    curl_easy_setopt(transfer, CURLOPT_XFERINFOFUNCTION, check_abandoned);
    curl_easy_setopt(transfer, CURLOPT_XFERINFODATA, call);
    curl_easy_setopt(transfer, CURLOPT_NOPROGRESS, 0L);

    const char *method = request->method != NULL ? request->method : "GET";
    curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(transfer, CURLOPT_NOBODY, (long)(strcmp(method, "HEAD") == 0));
    if (request->body != NULL)
        curl_easy_setopt(transfer, CURLOPT_COPYPOSTFIELDS, request->body);
    for (const char *const *header = request->headers; header != NULL && *header != NULL; header++)
        call->sent_headers = rig_need(curl_slist_append(call->sent_headers, *header));
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, call->sent_headers);
    rig_defer(r, discard, call);
    return call;
}

static void *perform(void *argument)
{
    rig_pending *call = argument;
    FILE *body = rig_need(open_memstream(&call->body, &call->body_size));
    FILE *headers = rig_need(open_memstream(&call->headers, &call->headers_size));
    curl_easy_setopt(call->transfer, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(call->transfer, CURLOPT_HEADERDATA, headers);
    CURLcode outcome = curl_easy_perform(call->transfer);
    long status = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &status);
    const char *peer = NULL;
    curl_easy_getinfo(call->transfer, CURLINFO_PRIMARY_IP, &peer);
    snprintf(call->reply.peer, sizeof call->reply.peer, "%s", peer != NULL ? peer : "");
    curl_easy_cleanup(call->transfer);
    curl_slist_free_all(call->sent_headers);
    fclose(body);
    fclose(headers);

    /* Each header line becomes a string of its own. */
    for (size_t i = 0; i < call->headers_size; i++)
        if (call->headers[i] == '\r' || call->headers[i] == '\n')
            call->headers[i] = '\0';
    if (outcome == CURLE_OK) {
        call->json = rig_json_parse(call->body);
        call->reply.status = (int)status;
        call->reply.body = call->body;
        call->reply.json = call->json;
    } else {
        call->reply.body = curl_easy_strerror(outcome);
    }
    call->done = true;
    return NULL;
}

const rig_reply *rig_http(rig *r, rig_request request)
{
    rig_pending *call = prepare(r, &request);
    perform(call);
    return &call->reply;
}

rig_pending *rig_http_start(rig *r, rig_request request)
{
    rig_pending *call = prepare(r, &request);
    int error = pthread_create(&call->thread, NULL, perform, call);
    if (error != 0)
        rig_fail("cannot start a thread for a request: %s", strerror(error));
    call->has_thread = true;
    return call;
}

const rig_reply *rig_http_wait_ms(rig_pending *pending, int64_t ms)
{
    int64_t deadline = clock_after_ms(ms);
    while (!pending->done && clock_now() < deadline)
        clock_sleep_ms(1);
    return pending->done ? &pending->reply : NULL;
}

const rig_reply *rig_http_finish(rig_pending *pending)
{
    while (!pending->done)
        clock_sleep_ms(1);
    return &pending->reply;
}

const char *rig_reply_header(const rig_reply *reply, const char *name)
{
    const rig_pending *call = (const rig_pending *)reply;
    size_t length = strlen(name);
    for (size_t at = 0; at < call->headers_size; at += strlen(call->headers + at) + 1) {
        const char *line = call->headers + at;
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

const cJSON *rig_json_at(const cJSON *json, const char *path)
{
    while (json != NULL && *path != '\0') {
        char step[128];
        size_t length = strcspn(path, ".");
        snprintf(step, sizeof step, "%.*s", (int)length, path);
        json = cJSON_IsArray(json) ? cJSON_GetArrayItem(json, (int)strtol(step, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(json, step);
        path += length + (path[length] == '.');
    }
    return json;
}

const char *rig_json_text(const cJSON *json, const char *path)
{
    const char *text = cJSON_GetStringValue(rig_json_at(json, path));
    return text != NULL ? text : "";
}

int64_t rig_json_number(const cJSON *json, const char *path)
{
    const cJSON *value = rig_json_at(json, path);
    if (cJSON_IsBool(value))
        return cJSON_IsTrue(value);
    double number = cJSON_GetNumberValue(value); /* NaN for anything else */
    return number > -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

const char *rig_reply_text(const rig_reply *reply, const char *path)
{
    return rig_json_text(reply->json, path);
}

int64_t rig_reply_number(const rig_reply *reply, const char *path)
{
    return rig_json_number(reply->json, path);
}
