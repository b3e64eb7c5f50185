#include "base/lines.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

void line_reader_free(line_reader *r)
{
    buffer_free(&r->unread);
}

void line_free(line *l)
{
    buffer_free(&l->text);
}

static line_status read_more(line_reader *r, error *err)
{
    struct pollfd watched[] = {{r->fd, POLLIN, 0}, {r->stop_fd, POLLIN, 0}};
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 && watched[1].revents)
        return LINE_END;
    ssize_t got = buffer_read(&r->unread, r->fd, 64 * KIB);
    r->ended = got == 0;
    if (got >= 0 || errno == EAGAIN)
        return LINE_TAKEN;
    fail_errno(err, ERROR_IO, "cannot read %s", r->name);
    return LINE_FAILED;
}

/* Moves what has been read of the line into `out`. True once that includes its end. */
static bool take_piece(line *out, line_reader *r)
{
    const char *start = buffer_text(&r->unread), *newline = memchr(start, '\n', r->unread.size);
    size_t size = newline ? (size_t)(newline - start) : r->unread.size;
    out->too_long |= out->text.size + size > r->longest;
    if (out->too_long)
        buffer_truncate(&out->text, 0);
    else
        buffer_append(&out->text, start, size);

    size += newline != NULL;
    out->span += size;
    buffer_consume(&r->unread, size);
    return newline || r->ended;
}

static bool is_blank(const line *l)
{
    bytes text = text_skip_bom((bytes){buffer_text(&l->text), l->text.size});
    return !l->too_long && strspn(text.data, " \t\r") == text.size;
}

line_status line_next(line *out, line_reader *r, error *err)
{
    do {
        if (r->ended && r->unread.size == 0)
            return LINE_END;
        buffer_truncate(&out->text, 0);
        while (!take_piece(out, r)) {
            line_status status = read_more(r, err);
            if (status != LINE_TAKEN)
                return status;
        }
        out->number = ++r->count;
    } while (is_blank(out));
    /* Otherwise each stray newline byte in such a file would get an error of its own. */
    bool is_text = out->number > 1 || text_check_signature(buffer_bytes(&out->text), r->name, err);
    return is_text ? LINE_TAKEN : LINE_FAILED;
}
