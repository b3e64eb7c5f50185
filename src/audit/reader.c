#include "audit/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { FOLLOW_POLL_MS = 100, READ_FLAGS = O_RDONLY | O_NONBLOCK | O_CLOEXEC };

static bool fail_read(error *err, const char *path)
{
    return fail_errno(err, ERROR_AUDIT, "cannot read %s", path);
}

bool log_view_take(log_view *out, const char *folder, error *err)
{
    scoped(store) s = {0};
    if (!store_lock(&s, folder, LOCK_SH))
        return errno == ENOENT || fail_read(err, folder);

    scoped(strlist) names = {0};
    if (!store_list(&names, &s, err))
        return false;
    strlist_each (name, &names)
        strlist_adopt(&out->paths, path_join(folder, name));
    out->current = openat(s.fd, STORE_CURRENT, READ_FLAGS);

    /* The head is empty if its first writer was killed. */
    autoclose int head = openat(s.fd, STORE_HEAD, READ_FLAGS);
    out->has_head =
        store_read_head(&out->head, head) || (head >= 0 && lseek(head, 0, SEEK_END) == 0);
    return true;
}

void log_view_free(log_view *s)
{
    strlist_free(&s->paths);
    close_fd(&s->current);
}

/* Opens `paths[index]`, once. The caller closes it; -1 on failure. */
static int log_view_open(log_view *s, size_t index, error *err)
{
    if (index + 1 == s->paths.count && s->current >= 0)
        return take_fd(&s->current);
    int fd = open(s->paths.items[index], READ_FLAGS);
    if (fd < 0)
        fail_read(err, s->paths.items[index]);
    return fd;
}

/* Visits the lines from where `fd` stands, and leaves it after the last whole one. */
static bool read_file(int fd, const char *path, line_visitor *visit, void *context, error *err)
{
    scoped(log_reader) lines = {0};
    log_line line = {.path = path};
    line_status status;
    while ((status = log_reader_next(&lines, &line.text, fd)) == LINE_WHOLE) {
        line.number = lines.number;
        if (!visit(context, &line, err))
            return false;
    }
    if (status == LINE_ERROR)
        return fail_read(err, path);

    record_frame frame;
    line.number++;
    if (record_read_frame(&frame, line.text))
        return visit(context, &line, err);
    return lseek(fd, -(off_t)line.text.size, SEEK_CUR) >= 0 || fail_read(err, path);
}

bool log_view_read(log_view *s, line_visitor *visit, void *context, error *err)
{
    for (size_t i = 0; i < s->paths.count; i++) {
        autoclose int fd = log_view_open(s, i, err);
        if (fd < 0 || !read_file(fd, s->paths.items[i], visit, context, err))
            return false;
    }
    return true;
}

/* Puts `fd` at the start of its last `*wanted` whole lines, and takes those that it has from
 * `*wanted`. */
static bool seek_last_lines(int fd, uint64_t *wanted)
{
    char block[16 * KIB];
    uint64_t newlines = 0;
    off_t start = lseek(fd, 0, SEEK_END);
    while (start > 0) {
        size_t size = MIN((size_t)start, sizeof block);
        start -= (off_t)size;
        if (pread(fd, block, size, start) != (ssize_t)size)
            return false;
        for (const char *found; (found = memrchr(block, '\n', size));) {
            size = (size_t)(found - block);
            if (newlines++ == *wanted) {
                *wanted = 0;
                return lseek(fd, start + (off_t)size + 1, SEEK_SET) >= 0;
            }
        }
    }
    *wanted -= newlines;
    return lseek(fd, 0, SEEK_SET) == 0;
}

/* The file that a tail has reached. */
typedef struct {
    int fd;
    char *path;
    line_visitor *visit;
    void *context;
} tail;

static void tail_free(tail *t)
{
    close_fd(&t->fd);
    free(t->path);
}

static bool tail_open(tail *t, log_view *s, size_t index, error *err)
{
    tail_free(t);
    t->path = xstrdup(s->paths.items[index]);
    t->fd = log_view_open(s, index, err);
    return t->fd >= 0;
}

static bool tail_read(tail *t, error *err)
{
    return t->fd < 0 || read_file(t->fd, t->path, t->visit, t->context, err);
}

/* Finishes the open file, and then reads the view's files from `next` on. */
static bool tail_read_on(tail *t, log_view *s, size_t next, error *err)
{
    for (; next < s->paths.count; next++)
        if (!tail_read(t, err) || !tail_open(t, s, next, err))
            return false;
    return tail_read(t, err);
}

static bool tail_start(tail *t, const char *folder, uint64_t count, error *err)
{
    scoped(log_view) s = LOG_VIEW_EMPTY;
    if (!log_view_take(&s, folder, err))
        return false;
    size_t index = s.paths.count;
    while (index > 0 && (count > 0 || t->fd < 0)) {
        if (!tail_open(t, &s, --index, err))
            return false;
        if (!seek_last_lines(t->fd, &count))
            return fail_read(err, t->path);
    }
    return tail_read_on(t, &s, index + 1, err);
}

static bool is_open_as(const char *path, int fd)
{
    struct stat named, held;
    return stat(path, &named) == 0 && fstat(fd, &held) == 0 && named.st_ino == held.st_ino;
}

static bool tail_catch_up(tail *t, const char *folder, error *err)
{
    autofree char *current = path_join(folder, STORE_CURRENT);
    struct stat status;
    if (stat(current, &status) < 0 || is_open_as(current, t->fd)) {
        /* A rotation may copy the file and then empty it. */
        if (fstat(t->fd, &status) == 0 && status.st_size < lseek(t->fd, 0, SEEK_CUR))
            lseek(t->fd, 0, SEEK_SET);
        return tail_read(t, err);
    }

    scoped(log_view) s = LOG_VIEW_EMPTY;
    if (!log_view_take(&s, folder, err))
        return false;
    /* If the open file has left the folder, only the current one is newer. */
    size_t next = t->fd >= 0 && s.paths.count > 0 ? s.paths.count - 1 : 0;
    for (size_t i = 0; i < s.paths.count; i++)
        if (is_open_as(s.paths.items[i], t->fd))
            next = i + 1;
    return tail_read_on(t, &s, next, err);
}

bool audit_tail(const char *folder, uint64_t count, bool follow, line_visitor *visit, void *context,
                error *err)
{
    scoped(tail) t = {.fd = -1, .visit = visit, .context = context};
    bool fine = tail_start(&t, folder, count, err);
    while (fine && follow) {
        poll(NULL, 0, FOLLOW_POLL_MS);
        fine = tail_catch_up(&t, folder, err);
    }
    return fine;
}
