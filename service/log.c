#include "service/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "common/clock.h"

enum {
    MESSAGE_MAX = 768,
    WARNINGS_A_SECOND = 5
};

__attribute__((format(printf, 3, 0))) static void
write_line(const char *level, unsigned long left_out, const char *format, va_list arguments)
{
    char message[MESSAGE_MAX];
    vsnprintf(message, sizeof message, format, arguments);

    char escaped[4 * MESSAGE_MAX];
    char *end = escaped;
    for (const unsigned char *byte = (unsigned char *)message; *byte != '\0'; byte++) {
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
    va_list arguments;
    va_start(arguments, format);
    write_line("info", 0, format, arguments);
    va_end(arguments);
}

/* Whether a warning may be written now; if so, *left_out is how many before it were not. */
static bool admit_warning(unsigned long *left_out)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int64_t second_ends_at;
    static int written;
    static unsigned long dropped;

    int64_t now = clock_now();
    pthread_mutex_lock(&mutex);
    if (now >= second_ends_at) {
        second_ends_at = now + NS_PER_S;
        written = 0;
    }
    bool admitted = written < WARNINGS_A_SECOND;
    *left_out = dropped;
    written += admitted;
    dropped = admitted ? 0 : dropped + 1;
    pthread_mutex_unlock(&mutex);
    return admitted;
}

void log_warning(const char *format, ...)
{
    unsigned long left_out;
    if (!admit_warning(&left_out))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line("warning", left_out, format, arguments);
    va_end(arguments);
}
