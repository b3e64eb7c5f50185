#include "base/progress.h"

#include "base/buffer.h"
#include "base/error.h"

void progress_report(progress *p, const char *format, ...)
{
    if (!p)
        return;
    scoped(buffer) line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    p->report(p, buffer_text(&line));
}

bool progress_cancelled(progress *p)
{
    return p && p->cancelled && p->cancelled(p);
}

static void say_line(progress *self, const char *line)
{
    (void)self;
    say("%s", line);
}

progress *progress_on_stderr(void)
{
    static progress instance = {.report = say_line};
    return &instance;
}
