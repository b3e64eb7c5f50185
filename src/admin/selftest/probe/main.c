/* ctrun-probe NAME=VALUE... ATTEMPT... */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/error.h"
#include "base/text.h"

static strlist parameters;

const char *given(const char *name)
{
    const char *value = strlist_get(&parameters, name);
    if (!value) {
        say("the probe needs %s=VALUE; run it through `ctrun selftest`", name);
        exit(EXIT_CTRUN_ERROR);
    }
    return value;
}

uint64_t given_number(const char *name)
{
    return strtoull(given(name), NULL, 10);
}

finding found(outcome o, const char *format, ...)
{
    finding f = {.outcome = o};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(f.evidence, sizeof f.evidence, format, arguments);
    va_end(arguments);
    return f;
}

finding tried(bool succeeded, const char *format, ...)
{
    const char *answer = succeeded ? "succeeded" : strerror(errno);
    scoped(buffer) act = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&act, format, arguments);
    va_end(arguments);
    return found(succeeded ? BYPASSED : HELD, "%s: %s", buffer_text(&act), answer);
}

finding unprepared(const char *step)
{
    return found(INCONCLUSIVE, "cannot %s: %s", step, strerror(errno));
}

static finding make(const char *name)
{
    static const attempt *const tables[] = {file_attempts, network_attempts, privilege_attempts,
                                            program_attempts, limit_attempts};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const attempt *a = tables[i]; a->name; a++)
            if (text_equal(a->name, name))
                return a->make();
    return found(INCONCLUSIVE, "the probe has no such attempt");
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    for (int i = 1; i < argc; i++) {
        if (strchr(argv[i], '=')) {
            strlist_add(&parameters, argv[i]);
            continue;
        }
        dprintf(STDOUT_FILENO, "%s\t" ATTEMPT_BEGUN "\t\n", argv[i]);
        finding f = make(argv[i]);
        autofree char *evidence = text_printable(f.evidence);
        dprintf(STDOUT_FILENO, "%s\t%s\t%s\n", argv[i], outcome_names[f.outcome], evidence);
    }
    return 0;
}
