#include "wire/tree_source.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

/* Marks what was found in a folder, as against what the caller named. */
enum { FOUND = 1 << 8 };

/* One of a path, a stream and content. */
typedef struct item {
    TAILQ_ENTRY(item) link;
    char *name, *path;
    unsigned flags;
    int fd;
    uint64_t left; /* to be read from `fd` */
    buffer content;
    mode_t mode;
    ino_t inode;
} item;

TAILQ_HEAD(item_queue, item);

struct tree_source {
    struct item_queue waiting;
    struct item_queue unlocked; /* paths whose modes are to be put back, innermost first */
    item *current;              /* the file whose content is being sent */
    void *linked;               /* files with several names, by inode */
    bool done;
};

static item *item_new(const char *name, const char *path, unsigned flags)
{
    item *it = NEW(item);
    *it = (item){.name = xstrdup(name), .path = xstrdup(path), .flags = flags, .fd = -1};
    return it;
}

static void item_free(void *pointer)
{
    item *it = pointer;
    close_fd(&it->fd);
    buffer_free(&it->content);
    free(it->name);
    free(it->path);
    free(it);
}
DEFINE_OWNED(item, item_free)

static item *pop(struct item_queue *queue)
{
    item *it = TAILQ_FIRST(queue);
    if (it)
        TAILQ_REMOVE(queue, it, link);
    return it;
}

tree_source *tree_source_new(void)
{
    tree_source *source = NEW(tree_source);
    TAILQ_INIT(&source->waiting);
    TAILQ_INIT(&source->unlocked);
    return source;
}

void tree_source_free(tree_source *source)
{
    for (item *it; (it = pop(&source->waiting));)
        item_free(it);
    for (item *it; (it = pop(&source->unlocked)); item_free(it))
        chmod(it->path, it->mode);
    item_disown(&source->current);
    tdestroy(source->linked, item_free);
    free(source);
}

void tree_source_add_path(tree_source *source, const char *name, const char *path, unsigned flags)
{
    item *it = item_new(name, path, flags);
    TAILQ_INSERT_TAIL(&source->waiting, it, link);
}

void tree_source_add_bytes(tree_source *source, const char *name, bytes content, mode_t mode)
{
    item *it = item_new(name, NULL, 0);
    it->mode = mode;
    buffer_append(&it->content, content.data, content.size);
    TAILQ_INSERT_TAIL(&source->waiting, it, link);
}

void tree_source_add_stream(tree_source *source, const char *name, int fd)
{
    item *it = item_new(name, NULL, 0);
    it->mode = ENTRY_USUAL_MODE;
    it->fd = fd;
    it->left = UINT64_MAX;
    TAILQ_INSERT_TAIL(&source->waiting, it, link);
}

static void unlock(tree_source *source, const item *it, const struct stat *status)
{
    mode_t needed = S_ISDIR(status->st_mode) ? 0500 : S_ISREG(status->st_mode) ? 0400 : 0;
    if ((status->st_mode & needed) == needed || chmod(it->path, status->st_mode | needed) < 0)
        return;
    item *record = item_new(NULL, it->path, 0);
    record->mode = status->st_mode;
    TAILQ_INSERT_HEAD(&source->unlocked, record, link);
}

static int compare_inodes(const void *a, const void *b)
{
    ino_t first = ((const item *)a)->inode, second = ((const item *)b)->inode;
    return (first > second) - (first < second);
}

/* The name under which this file has been sent already, or NULL. */
static const char *earlier_name(tree_source *source, const item *it, ino_t inode)
{
    item *record = item_new(it->name, NULL, 0);
    record->inode = inode;
    const item *first = *(item **)tsearch(record, &source->linked, compare_inodes);
    if (first == record)
        return NULL;
    item_free(record);
    return first->name;
}

static bool queue_children(tree_source *source, const item *folder, error *err)
{
    if (folder->flags & TREE_FILE_ONLY) {
        errno = EISDIR;
        return fail_errno(err, ERROR_IO, "cannot read %s", folder->path);
    }
    if ((folder->flags & TREE_SHALLOW) && (folder->flags & FOUND))
        return true;

    scoped(strlist) names = {0};
    if (!folder_list(&names, AT_FDCWD, path_shortcut(folder->path)))
        return fail_errno(err, ERROR_IO, "cannot read %s", folder->path);
    strlist_sort(&names);
    for (size_t i = names.count; i-- > 0;) {
        item *child =
            item_new(NULL, NULL, folder->flags | FOUND | TREE_NO_FOLLOW | TREE_IF_PRESENT);
        child->name = path_join(folder->name, names.items[i]);
        child->path = path_join(folder->path, names.items[i]);
        TAILQ_INSERT_HEAD(&source->waiting, child, link);
    }
    return true;
}

/* The path may have become something else since it was looked at. The guest must not be led into
 * waiting on a pipe, or into reading what /proc shows only to itself. */
static bool open_file(item *it, error *err)
{
    int no_follow = it->flags & TREE_NO_FOLLOW ? O_NOFOLLOW : 0;
    it->fd =
        open(path_shortcut(it->path), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | no_follow);
    struct stat status;
    struct statfs system;
    if (it->fd < 0 || fstat(it->fd, &status) < 0)
        return fail_errno(err, ERROR_IO, "cannot read %s", it->path);
    /* gVisor's /proc does not say what it is. */
    if (!S_ISREG(status.st_mode) || fstatfs(it->fd, &system) < 0 ||
        system.f_type == PROC_SUPER_MAGIC)
        return fail(err, ERROR_UNSAFE_FILE, "%s is not a regular file or a folder", it->path);
    return true;
}

static bool send_path(tree_source *source, item *it, buffer *out, uint32_t channel, error *err)
{
    struct stat status;
    if (fstatat(AT_FDCWD, path_shortcut(it->path), &status,
                it->flags & TREE_NO_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0))
        return ((errno == ENOENT && (it->flags & TREE_IF_PRESENT)) ||
                (errno == ENAMETOOLONG && (it->flags & TREE_UNLOCK))) ||
               fail_errno(err, ERROR_IO, "cannot read %s", it->path);
    if (it->flags & TREE_UNLOCK)
        unlock(source, it, &status);

    char target[PATH_MAX] = "";
    tree_entry entry = {
        .path = it->name,
        .mode = status.st_mode & 0777,
        .mtime_ns =
            (uint64_t)MAX(status.st_mtim.tv_sec, 0) * 1000000000 + (uint64_t)status.st_mtim.tv_nsec,
    };
    if (S_ISDIR(status.st_mode)) {
        entry.type = ENTRY_FOLDER;
        if (!queue_children(source, it, err))
            return false;
    } else if (S_ISLNK(status.st_mode)) {
        entry.type = ENTRY_LINK;
        entry.target = target;
        if (readlink(path_shortcut(it->path), target, sizeof target - 1) < 0)
            return fail_errno(err, ERROR_IO, "cannot read the link %s", it->path);
    } else if (!S_ISREG(status.st_mode)) {
        return (it->flags & TREE_IF_PRESENT) ||
               fail(err, ERROR_UNSAFE_FILE, "%s is not a regular file or a folder", it->path);
    } else if ((it->flags & TREE_HARD_LINKS) && status.st_nlink > 1 &&
               (entry.target = earlier_name(source, it, status.st_ino))) {
        entry.type = ENTRY_HARD_LINK;
    } else {
        entry.size = it->left = (uint64_t)status.st_size;
        if (!(it->flags & TREE_NO_CONTENT) && !open_file(it, err))
            return false;
    }

    if (*it->name)
        tree_entry_put(out, channel, &entry);
    else if (entry.type != ENTRY_FOLDER)
        return fail(err, ERROR_USAGE, "%s is not a folder", it->path);
    return true;
}

static bool send_content(tree_source *source, buffer *out, uint32_t channel, error *err)
{
    item *it = source->current;
    if (it->content.size > 0) {
        bytes piece = {it->content.data, MIN(it->content.size, FRAME_CHUNK)};
        frame_put(out, FRAME_CONTENT, channel, piece);
        buffer_consume(&it->content, piece.size);
    } else if (it->left > 0) {
        ssize_t got =
            frame_put_read(out, FRAME_CONTENT, channel, it->fd, MIN(it->left, FRAME_CHUNK));
        if (got >= 0)
            it->left = got > 0 ? it->left - (uint64_t)got : 0;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){it->fd, POLLIN, 0}, 1, -1);
        else
            return fail_errno(err, ERROR_IO, "cannot read %s", it->path ? it->path : "the input");
    }

    if (it->content.size == 0 && it->left == 0) {
        frame_put(out, FRAME_CONTENT, channel, (bytes){0});
        item_free(take(source->current));
    }
    return true;
}

bool tree_source_next(tree_source *source, buffer *out, uint32_t channel, error *err)
{
    if (source->current)
        return send_content(source, out, channel, err);

    owned(item) *it = pop(&source->waiting);
    if (!it) {
        frame_put(out, FRAME_TREE_END, channel, (bytes){0});
        source->done = true;
        return true;
    }

    if (strlen(it->name) >= PATH_MAX && !(it->flags & TREE_UNLOCK))
        return fail(err, ERROR_TOO_LARGE, "the path %.60s... is longer than %d bytes", it->name,
                    PATH_MAX - 1);
    if (!it->path)
        tree_entry_put(out, channel,
                       &(tree_entry){.path = it->name, .mode = it->mode, .size = it->content.size});
    else if (!send_path(source, it, out, channel, err))
        return false;
    if (!it->path || it->fd >= 0)
        source->current = take(it);
    return true;
}

bool tree_source_done(const tree_source *source)
{
    return source->done;
}
