#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define X(symbol, name) [symbol] = (name),
static const char *const names[] = {ERROR_CODES(X)};
#undef X

/* The arguments and `detail` may point into `err`. */
PRINTF(4, 0)
static bool compose(error *err, error_code code, const char *detail, const char *format,
                    va_list arguments)
{
    error composed = {.code = code};
    vsnprintf(composed.message, sizeof composed.message, format, arguments);
    size_t used = strlen(composed.message);
    if (detail)
        snprintf(composed.message + used, sizeof composed.message - used, ": %.1000s", detail);
    *err = composed;
    return false;
}

bool fail(error *err, error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, code, NULL, format, arguments);
    va_end(arguments);
    return false;
}

static error_code code_for_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return ERROR_NOT_FOUND;
    case EISDIR:
        return ERROR_IS_DIRECTORY;
    case EACCES:
    case EPERM:
    case EROFS:
        return ERROR_PERMISSION;
    case ENOSPC:
    case EDQUOT:
        return ERROR_DISK_FULL;
    case EFBIG:
        return ERROR_TOO_LARGE;
    default:
        return ERROR_IO;
    }
}

bool fail_errno(error *err, error_code code, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    compose(err, code == ERROR_IO ? code_for_errno(number) : code, strerror(number), format,
            arguments);
    va_end(arguments);
    errno = number;
    return false;
}

bool fail_context(error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->code, err->message, format, arguments);
    va_end(arguments);
    return false;
}

const char *error_code_name(error_code code)
{
    return names[code];
}

error_code error_code_from_name(const char *name)
{
    for (size_t i = 0; i < COUNT(names); i++)
        if (text_equal(names[i], name))
            return (error_code)i;
    return ERROR_INTERNAL;
}

void say(const char *format, ...)
{
    scoped(buffer) line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);

    autofree char *printable = text_printable(buffer_text(&line));
    fprintf(stderr, "ctrun: %s\n", printable);
}

int error_report(const error *err)
{
    say("%s", err->message);
    return EXIT_CTRUN_ERROR;
}
