/* Reading the log, while brokers go on writing and rotating it. */
#pragma once

#include "audit/store.h"

/* The log as it was at one moment. */
typedef struct {
    strlist paths; /* oldest first; none if nothing has been logged */
    int current;   /* the last of those, held open against a rotation; or -1 */
    bool has_head;
    store_head head;
} log_view;

#define LOG_VIEW_EMPTY ((log_view){.current = -1})

bool log_view_take(log_view *out, const char *folder, error *err);
void log_view_free(log_view *s);

typedef struct {
    bytes text; /* without its newline */
    const char *path;
    uint64_t number;
} log_line;

/* Returns false, with `err` set, to end the reading. */
typedef bool line_visitor(void *context, const log_line *line, error *err);

/* Visits each line in order. The torn end of a file is no line. */
bool log_view_read(log_view *s, line_visitor *visit, void *context, error *err);

/* Visits the last `count` lines, and with `follow` each later one, for ever. */
bool audit_tail(const char *folder, uint64_t count, bool follow, line_visitor *visit, void *context,
                error *err);
