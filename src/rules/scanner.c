#include "rules/scanner.h"

#include "base/text.h"

enum { MOST_READINGS = 4 };

void flow_free(flow *f)
{
    buffer_free(&f->text);
    f->downloaded = false;
}

void scanner_report(scanner *s, act_kind kind, const char *name, bytes arguments)
{
    s->observer(s->context, &(act){kind, name, arguments, s->place});
}

void scanner_move(scanner *s, const char *place)
{
    if ((uintptr_t)place - (uintptr_t)s->code.data < s->code.size)
        s->place = place;
}

bool scanner_enter(scanner *s)
{
    s->over_limit |= s->depth == SCAN_MOST_DEPTH;
    s->depth += !s->over_limit;
    return !s->over_limit;
}

void scanner_leave(scanner *s)
{
    s->depth--;
}

bool scanner_spend(scanner *s, size_t size)
{
    s->over_limit |= size > s->bytes_left;
    s->bytes_left -= s->over_limit ? 0 : size;
    return !s->over_limit;
}

void scanner_read_code(scanner *s, dialect d, bytes code)
{
    if (d == DIALECT_OTHER || code.size == 0 || !scanner_spend(s, code.size) || !scanner_enter(s))
        return;
    if (d == DIALECT_SHELL)
        shell_read(s, code);
    else
        script_read(s, d, code);
    scanner_leave(s);
}

static scanner start(size_t size, act_observer *observer, void *context)
{
    return (scanner){observer, context, .bytes_left = MOST_READINGS * size + MIB};
}

static bool finish(const scanner *s, error *err)
{
    return !s->over_limit ||
           fail(err, ERROR_TOO_LARGE,
                "the code nests commands too deeply for the profile's rules to follow (the limit "
                "is %d levels, or %d for megabytes of code); flatten it",
                SCAN_MOST_DEPTH, MOST_READINGS);
}

bool scan_code(dialect d, bytes code, act_observer *observer, void *context, error *err)
{
    scanner s = start(code.size, observer, context);
    s.code = code;
    scanner_read_code(&s, d, text_skip_bom(code));
    return finish(&s, err);
}

bool scan_command(const strlist *command, act_observer *observer, void *context, error *err)
{
    scoped(buffer) words = {0};
    scoped(flow) io = {0};
    words_add_all(&words, command);
    scanner s = start(words.size, observer, context);
    scanner_read_command(&s, buffer_bytes(&words), &io);
    return finish(&s, err);
}
