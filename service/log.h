/* One line an event on standard error: time, level, message. Control characters in the message are
 * escaped, so users' text cannot forge a line. Any thread may call. */
#ifndef SERVICE_LOG_H
#define SERVICE_LOG_H

void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* At most a few lines a second, and the same one only now and then. What is left out is counted on
 * the next line. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
