#include "audit/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

char *store_folder(const char *state_folder)
{
    return path_join(state_folder, "audit");
}

bool store_lock(store *out, const char *path, int operation)
{
    /* The lock is on the folder, which no rotation replaces. Each caller opens it anew, so the one
     * lock serves between threads too. */
    autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
        return false;
    *out = (store){path, take_fd(&fd)};
    return true;
}

void store_free(store *s)
{
    if (!s->path)
        return;
    /* Closing is not enough while another thread's child has yet to exec. */
    flock(s->fd, LOCK_UN);
    close(s->fd);
    *s = (store){0};
}

static bool is_log_file(const char *name)
{
    static const char *const skipped[] = {".gz", ".bz2", ".xz", ".zst", ".bak", "~"};
    for (size_t i = 0; i < COUNT(skipped); i++)
        if (text_ends_with(name, skipped[i]))
            return false;
    return text_starts_with(name, "audit");
}

/* 0 if the file has no record. */
static uint64_t first_seq(const store *s, const char *name)
{
    autoclose int fd = openat(s->fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    scoped(log_reader) lines = {0};
    record_frame frame;
    for (bytes line; log_reader_next(&lines, &line, fd) == LINE_WHOLE;)
        if (record_read_frame(&frame, line))
            return frame.link.seq;
    return 0;
}

bool store_list(strlist *out, const store *s, error *err)
{
    enum { KEY_SIZE = 20 };
    scoped(strlist) names = {0};
    scoped(strlist) keyed = {0};
    if (!folder_list(&names, s->fd, "."))
        return fail_errno(err, ERROR_AUDIT, "cannot read %s", s->path);
    strlist_each (name, &names) {
        if (!is_log_file(name))
            continue;
        uint64_t key = text_equal(name, STORE_CURRENT) ? UINT64_MAX : first_seq(s, name);
        strlist_adopt(&keyed, xformat("%0*" PRIu64 "%s", KEY_SIZE, key, name));
    }
    strlist_sort(&keyed);
    strlist_each (entry, &keyed)
        strlist_add(out, entry + KEY_SIZE);
    return true;
}

/* Every head has the same size, so one write within one page replaces it whole. */
enum { NUMBER_SIZE = 20, HEAD_SIZE = 3 * (NUMBER_SIZE + 1) + sizeof(sha256_digest) };

bool store_read_head(store_head *out, int fd)
{
    char text[HEAD_SIZE + 1] = "";
    *out = (store_head){.link = chain_origin()};
    if (pread(fd, text, HEAD_SIZE, 0) != HEAD_SIZE)
        return false;

    char *at = text;
    store_head head = {0};
    head.link.seq = strtoull(at, &at, 10);
    head.inode = strtoull(at, &at, 10);
    head.size = strtoull(at, &at, 10);
    size_t size = sizeof head.link.hash.hex - 1;
    if (*at++ != ' ' || strspn(at, "0123456789abcdef") != size)
        return false;
    memcpy(head.link.hash.hex, at, size);
    *out = head;
    return true;
}

bool store_write_head(int fd, const store_head *head)
{
    char text[HEAD_SIZE + 1];
    snprintf(text, sizeof text, "%020" PRIu64 " %020" PRIu64 " %020" PRIu64 " %s\n", head->link.seq,
             head->inode, head->size, head->link.hash.hex);
    return pwrite(fd, text, HEAD_SIZE, 0) == HEAD_SIZE;
}

line_status log_reader_next(log_reader *r, bytes *line, int fd)
{
    for (;;) {
        *line = buffer_bytes(&r->pending);
        const char *newline = memchr(line->data, '\n', line->size);
        if (newline || line->size > RECORD_MOST_SIZE) {
            line->size = newline ? (size_t)(newline - line->data) : line->size;
            buffer_consume(&r->pending, line->size + (newline != NULL));
            r->number++;
            return LINE_WHOLE;
        }
        ssize_t got = buffer_read(&r->pending, fd, 64 * KIB);
        *line = buffer_bytes(&r->pending);
        if (got <= 0)
            return got < 0 ? LINE_ERROR : line->size ? LINE_UNFINISHED : LINE_NONE;
    }
}

void log_reader_free(log_reader *r)
{
    buffer_free(&r->pending);
    r->number = 0;
}
