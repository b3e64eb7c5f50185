/* Nothing is kept in memory between records: any other process may have written, rotated or been
 * killed meanwhile. A record is written first and the head second, so after a kill the head is at
 * most one record behind, and the file may end in a part of a line. */
#include "audit/chain.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

typedef struct {
    store store;
    int head_fd, fd;
    store_head head;
} writer;

static void writer_free(writer *w)
{
    close_fd(&w->fd);
    close_fd(&w->head_fd);
    store_free(&w->store);
}

static bool fail_write(error *err, const writer *w, const char *name)
{
    return fail_errno(err, ERROR_AUDIT, "cannot write %s/%s", w->store.path, name);
}

static bool lock_folder(writer *w, const char *folder, error *err)
{
    if (store_lock(&w->store, folder, LOCK_EX))
        return true;
    return folder_make(folder, 0700, err) &&
           (store_lock(&w->store, folder, LOCK_EX) ||
            fail_errno(err, ERROR_AUDIT, "cannot open %s", folder));
}

static int open_file(const writer *w, const char *name, int flags)
{
    return openat(w->store.fd, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
}

static bool open_current(writer *w, struct stat *status, error *err)
{
    close_fd(&w->fd);
    w->fd = open_file(w, STORE_CURRENT, O_APPEND);
    if (w->fd < 0 || fstat(w->fd, status) < 0)
        return fail_write(err, w, STORE_CURRENT);
    if (!S_ISREG(status->st_mode))
        return fail(err, ERROR_AUDIT, "%s/" STORE_CURRENT " is not a regular file", w->store.path);
    /* An outside rotation may have made the file, with a mode of its own. */
    return !(status->st_mode & 077) || fchmod(w->fd, 0600) == 0 ||
           fail_write(err, w, STORE_CURRENT);
}

/* How a file ends. */
typedef struct {
    chain_link last; /* seq is 0 if it has no record */
    size_t torn;     /* bytes of an unfinished line that is no record */
    bool lacks_newline;
} ending;

static bool read_ending(ending *out, int fd)
{
    *out = (ending){0};
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0 || lseek(fd, MAX(size - 2 * (off_t)RECORD_MOST_SIZE, 0), SEEK_SET) < 0)
        return false;

    scoped(log_reader) lines = {0};
    line_status status;
    do {
        bytes line;
        record_frame frame;
        status = log_reader_next(&lines, &line, fd);
        bool is_record = record_read_frame(&frame, line);
        if (is_record)
            out->last = frame.link;
        if (status == LINE_UNFINISHED && is_record)
            out->lacks_newline = true;
        else if (status == LINE_UNFINISHED)
            out->torn = line.size;
    } while (status == LINE_WHOLE);
    return status != LINE_ERROR;
}

/* The last record of the newest file that has one. */
static bool find_last(chain_link *out, const writer *w, error *err)
{
    scoped(strlist) names = {0};
    if (!store_list(&names, &w->store, err))
        return false;
    ending end = {0};
    for (size_t i = names.count; i-- > 0 && end.last.seq == 0;) {
        autoclose int fd = openat(w->store.fd, names.items[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        read_ending(&end, fd);
    }
    *out = end.last;
    return true;
}

static bool save_head(writer *w, error *err)
{
    return store_write_head(w->head_fd, &w->head) || fail_write(err, w, STORE_HEAD);
}

/* For a current file that is not as the head describes it. A torn line was never acknowledged, so
 * nothing ran on it and it can go. The chain never steps back to meet a shortened file: the gap
 * stays, for `verify` to find. */
static bool recover(writer *w, const struct stat *status, error *err)
{
    ending end;
    if (!read_ending(&end, w->fd) || ftruncate(w->fd, status->st_size - (off_t)end.torn) < 0 ||
        (end.lacks_newline && !file_write_all(w->fd, bytes_of("\n"))))
        return fail_write(err, w, STORE_CURRENT);
    if (end.last.seq == 0 && !find_last(&end.last, w, err))
        return false;

    if (end.last.seq > w->head.link.seq)
        w->head.link = end.last;
    w->head.inode = status->st_ino;
    w->head.size = (uint64_t)status->st_size - end.torn + end.lacks_newline;
    return save_head(w, err);
}

/* Opens the current file and brings the head into line with it. */
static bool attach(writer *w, error *err)
{
    struct stat status = {0};
    if (!open_current(w, &status, err))
        return false;
    bool as_left = status.st_ino == w->head.inode && (uint64_t)status.st_size == w->head.size;
    return as_left || recover(w, &status, err);
}

static bool rotate(writer *w, error *err)
{
    autofree char *name = xformat("audit-%012" PRIu64 ".jsonl", w->head.link.seq);
    if (renameat(w->store.fd, STORE_CURRENT, w->store.fd, name) < 0)
        return fail_write(err, w, name);
    return attach(w, err);
}

static bool write_record(writer *w, const cJSON *members, error *err)
{
    scoped(buffer) line = {0};
    record_format(&line, &w->head.link, members);
    if (line.size > RECORD_MOST_SIZE)
        return fail(err, ERROR_AUDIT, "a record for %s would be larger than %s", w->store.path,
                    format_size(RECORD_MOST_SIZE).text);

    off_t before = (off_t)w->head.size;
    w->head.size += line.size;
    bool written = file_write_all(w->fd, buffer_bytes(&line)) || fail_write(err, w, STORE_CURRENT);
    if (written && save_head(w, err))
        return true;
    /* A full disk takes a part of a line. */
    if (ftruncate(w->fd, before) < 0)
        fail_write(err, w, STORE_CURRENT);
    return false;
}

bool chain_append(const char *folder, const cJSON *members, uint64_t file_size, error *err)
{
    scoped(writer) w = {.head_fd = -1, .fd = -1};
    if (!lock_folder(&w, folder, err))
        return false;
    w.head_fd = open_file(&w, STORE_HEAD, 0);
    if (w.head_fd < 0)
        return fail_write(err, &w, STORE_HEAD);
    store_read_head(&w.head, w.head_fd);

    return attach(&w, err) && (w.head.size < file_size || rotate(&w, err)) &&
           write_record(&w, members, err);
}
