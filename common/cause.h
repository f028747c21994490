/* Why a call failed, in words for a person. A plain value: nothing to free. */
#ifndef COMMON_CAUSE_H
#define COMMON_CAUSE_H

typedef struct {
    char text[320];
} cause;

/* Replaces the text, cutting it to fit. The arguments may include why->text. NULL is ignored. */
void cause_set(cause *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
