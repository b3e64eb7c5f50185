#include "rules/scanner.h"

#include "base/text.h"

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
    s->too_deep |= s->depth == SCAN_MOST_DEPTH;
    s->depth += !s->too_deep;
    return !s->too_deep;
}

void scanner_leave(scanner *s)
{
    s->depth--;
}

void scanner_read_code(scanner *s, dialect d, bytes code)
{
    if (d == DIALECT_OTHER || code.size == 0 || !scanner_enter(s))
        return;
    if (d == DIALECT_SHELL)
        shell_read(s, code);
    else
        script_read(s, d, code);
    scanner_leave(s);
}

static bool finish(const scanner *s, error *err)
{
    return !s->too_deep ||
           fail(err, ERROR_TOO_LARGE,
                "the code nests commands more than %d deep, which the profile's rules cannot "
                "follow; flatten it",
                SCAN_MOST_DEPTH);
}

bool scan_code(dialect d, bytes code, act_observer *observer, void *context, error *err)
{
    scanner s = {.observer = observer, .context = context, .code = code};
    scanner_read_code(&s, d, text_skip_bom(code));
    return finish(&s, err);
}

bool scan_command(const strlist *command, act_observer *observer, void *context, error *err)
{
    scanner s = {.observer = observer, .context = context};
    scoped(buffer) words = {0};
    scoped(flow) io = {0};
    words_add_all(&words, command);
    scanner_read_command(&s, buffer_bytes(&words), &io);
    return finish(&s, err);
}
