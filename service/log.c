#include "service/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"

enum {
    MESSAGE_MAX = 768,
    WARNINGS_A_SECOND = 5,
    WARNINGS_REMEMBERED = 16,
    REPEAT_AFTER_S = 10
};

static void write_line(const char *level, unsigned long left_out, const char *message)
{
    char escaped[4 * MESSAGE_MAX];
    char *end = escaped;
    for (const unsigned char *byte = (const unsigned char *)message; *byte != '\0'; byte++) {
        if (*byte < 0x20 || *byte == 0x7f)
            end += sprintf(end, "\\x%02x", *byte);
        else
            *end++ = (char)*byte;
    }
    *end = '\0';

    struct timespec now;
    struct tm utc;
    char time_text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time_text, sizeof time_text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));

    char note[64] = "";
    if (left_out > 0)
        snprintf(note, sizeof note, " (%lu earlier warnings left out)", left_out);

    fprintf(stderr, "%s.%03dZ %s %s%s\n", time_text, (int)(now.tv_nsec / NS_PER_MS), level, escaped,
            note);
}

void log_info(const char *format, ...)
{
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_line("info", 0, message);
}

/* The warnings written last: a ring, in which `written` counts on. */
static struct {
    pthread_mutex_t mutex;
    struct {
        char message[MESSAGE_MAX];
        int64_t at;
    } ring[WARNINGS_REMEMBERED];
    size_t written;
    unsigned long left_out;
} recent = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* An outage repeats one message, which must neither fill the log nor crowd out the others. */
static bool is_worth_writing(const char *message, int64_t now)
{
    for (size_t age = 1; age <= recent.written && age <= WARNINGS_REMEMBERED; age++) {
        size_t place = (recent.written - age) % WARNINGS_REMEMBERED;
        int64_t since = now - recent.ring[place].at;
        if (age == WARNINGS_A_SECOND && since < NS_PER_S)
            return false;
        if (since < REPEAT_AFTER_S * NS_PER_S && strcmp(recent.ring[place].message, message) == 0)
            return false;
    }
    return true;
}

void log_warning(const char *format, ...)
{
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    int64_t now = clock_now();
    pthread_mutex_lock(&recent.mutex);
    bool admitted = is_worth_writing(message, now);
    unsigned long left_out = recent.left_out;
    recent.left_out = admitted ? 0 : left_out + 1;
    if (admitted) {
        size_t place = recent.written++ % WARNINGS_REMEMBERED;
        memcpy(recent.ring[place].message, message, strlen(message) + 1);
        recent.ring[place].at = now;
    }
    pthread_mutex_unlock(&recent.mutex);
    if (admitted)
        write_line("warning", left_out, message);
}
