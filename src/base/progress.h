/* How slow work tells whoever waits for it what is going on, and learns that nobody waits. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef struct progress progress;
struct progress {
    void (*report)(progress *self, const char *line);
    bool (*cancelled)(progress *self);
};

/* Both accept NULL, which hears nothing and never cancels. */
PRINTF(2, 3) void progress_report(progress *p, const char *format, ...);
bool progress_cancelled(progress *p);

/* Says each line on stderr. */
progress *progress_on_stderr(void);
