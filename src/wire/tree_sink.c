#include "wire/tree_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"

typedef enum { SINK_GUARDED, SINK_TRUSTING, SINK_STREAM } sink_kind;

typedef struct {
    char *path;
    mode_t mode;
    uint64_t mtime_ns;
} attributes;

struct tree_sink {
    sink_kind kind;
    char *folder, *only;
    mode_t umask;
    uint64_t entries, size, made;

    /* Neighbours share a folder, so the last one stays open. */
    char *parent_path;
    int parent;

    /* A file or link is made under `temporary` and renamed once it is whole. */
    char temporary[32];
    attributes current;
    bool in_file, drafted, replaces;
    int fd; /* -1 while a refused file's content goes by */

    /* A folder's mode may forbid filling it, so folders get theirs last. */
    attributes *folders;
    size_t folder_count;

    strlist overwritten, refused;
    error first_failure; /* of a guarded sink, which goes on with the other files */
};

static tree_sink *sink_new(sink_kind kind, const char *folder, const char *only, int fd)
{
    tree_sink *sink = NEW(tree_sink);
    *sink = (tree_sink){kind, xstrdup(folder), xstrdup(only), .parent = -1, .fd = fd};
    snprintf(sink->temporary, sizeof sink->temporary, ".ctrun-%s", random_id_new().text);
    return sink;
}

/* umask(2) reads only by setting, which other threads would see. */
static mode_t read_umask(void)
{
    scoped(buffer) status = {0};
    error ignored;
    file_read(&status, "/proc/self/status", MIB, &ignored);
    const char *line = strstr(buffer_text(&status), "\nUmask:");
    return line ? (mode_t)strtoul(line + strlen("\nUmask:"), NULL, 8) : 077;
}

tree_sink *tree_sink_new_guarded(const char *folder, const char *only)
{
    tree_sink *sink = sink_new(SINK_GUARDED, folder, only, -1);
    sink->umask = read_umask();
    return sink;
}

tree_sink *tree_sink_new_trusting(const char *folder)
{
    return sink_new(SINK_TRUSTING, folder, NULL, -1);
}

tree_sink *tree_sink_new_stream(int fd)
{
    return sink_new(SINK_STREAM, NULL, NULL, fd);
}

void tree_sink_free(tree_sink *sink)
{
    if (sink->drafted)
        unlinkat(sink->parent, sink->temporary, 0);
    if (sink->kind != SINK_STREAM)
        close_fd(&sink->fd);
    close_fd(&sink->parent);
    for (size_t i = 0; i < sink->folder_count; i++)
        free(sink->folders[i].path);
    free(sink->folders);
    free(sink->current.path);
    free(sink->parent_path);
    free(sink->folder);
    free(sink->only);
    strlist_free(&sink->overwritten);
    strlist_free(&sink->refused);
    free(sink);
}

static const char *leaf_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool fail_write(const tree_sink *sink, error *err)
{
    return fail_errno(err, ERROR_IO, "cannot write %s", sink->current.path);
}

/* Opens the folder that holds `path`, one part at a time, making what is missing. */
static bool enter_parent(tree_sink *sink, const char *path, error *err)
{
    autofree char *wanted = xstrndup(path, (size_t)(leaf_of(path) - path));
    if (text_equal(wanted, sink->parent_path))
        return true;

    const char *root = *path == '/' ? "/" : sink->folder;
    if (!folder_make(root, 0777, err))
        return false;
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    autoclose int fd = open(root, flags);
    if (sink->kind == SINK_GUARDED)
        flags |= O_NOFOLLOW;

    autofree char *parts = xstrdup(wanted);
    for (char *rest = parts, *part; fd >= 0 && (part = strtok_r(rest, "/", &rest));) {
        autoclose int outer = take_fd(&fd);
        fd = openat(outer, part, flags);
        if (fd < 0 && errno == ENOENT && (mkdirat(outer, part, 0777) == 0 || errno == EEXIST))
            fd = openat(outer, part, flags);
    }
    if (fd < 0)
        return fail_errno(err, ERROR_IO, "cannot write %s", path);

    close_fd(&sink->parent);
    free(sink->parent_path);
    sink->parent = take_fd(&fd);
    sink->parent_path = take(wanted);
    return true;
}

/* Git runs what it finds in .git, and some file systems ignore letter case. */
static bool touches_git(const char *path)
{
    autofree char *fenced = xformat("/%s/", path);
    return strcasestr(fenced, "/.git/") != NULL;
}

static const char *reason_to_refuse(const tree_sink *sink, const tree_entry *entry)
{
    if (!tree_path_is_clean(entry->path) || (sink->only && !path_beneath(entry->path, sink->only)))
        return "outside the folder";
    if (touches_git(entry->path))
        return "inside .git";
    if (entry->type == ENTRY_HARD_LINK)
        return "a hard link";
    if (entry->type == ENTRY_LINK &&
        (!tree_path_is_clean(entry->target) || touches_git(entry->target)))
        return "a link that may lead out of the folder";
    return NULL;
}

static bool refuse(tree_sink *sink, const char *reason)
{
    strlist_adopt(&sink->refused, xformat("%s (%s)", sink->current.path, reason));
    return true;
}

static bool make_folder(tree_sink *sink, const struct stat *old, error *err)
{
    if (old) {
        errno = EEXIST;
        return S_ISDIR(old->st_mode) || S_ISLNK(old->st_mode) || fail_write(sink, err);
    }
    if (mkdirat(sink->parent, leaf_of(sink->current.path), 0700) < 0)
        return fail_write(sink, err);

    size_t count = sink->folder_count++;
    if ((count & (count - 1)) == 0)
        sink->folders = xreallocarray(sink->folders, 2 * count + 1, sizeof *sink->folders);
    sink->folders[count] = sink->current;
    sink->current.path = NULL;
    return true;
}

static void fill_times(struct timespec times[2], uint64_t mtime_ns)
{
    times[0] = (struct timespec){.tv_nsec = UTIME_OMIT};
    times[1] = (struct timespec){(time_t)(mtime_ns / 1000000000), (long)(mtime_ns % 1000000000)};
    /* The kernel's own stamps are coarse, and would not tell this write from one just after it. */
    if (mtime_ns == 0)
        clock_gettime(CLOCK_REALTIME, &times[1]);
}

static bool finish_folders(tree_sink *sink, error *err)
{
    for (size_t i = sink->folder_count; i-- > 0;) {
        const attributes *folder = &sink->folders[i];
        if (!enter_parent(sink, folder->path, err))
            return false;
        autoclose int fd = openat(sink->parent, leaf_of(folder->path),
                                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct timespec times[2];
        fill_times(times, folder->mtime_ns);
        if (fd < 0 || futimens(fd, times) < 0 || fchmod(fd, folder->mode) < 0)
            return fail_errno(err, ERROR_IO, "cannot write %s", folder->path);
    }
    return true;
}

static bool put_in_place(tree_sink *sink, error *err)
{
    if (renameat(sink->parent, sink->temporary, sink->parent, leaf_of(sink->current.path)) < 0)
        return fail_write(sink, err);
    sink->drafted = false;
    sink->made++;
    if (sink->replaces && sink->kind == SINK_GUARDED)
        strlist_add(&sink->overwritten, sink->current.path);
    return true;
}

static bool make_draft(tree_sink *sink, const tree_entry *entry, error *err)
{
    if (entry->type == ENTRY_FILE) {
        sink->fd =
            openat(sink->parent, sink->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        sink->drafted = sink->fd >= 0;
    } else if (entry->type == ENTRY_LINK) {
        sink->drafted = symlinkat(entry->target, sink->parent, sink->temporary) == 0;
    } else {
        autofree char *first = path_join(sink->folder, entry->target);
        sink->drafted = linkat(AT_FDCWD, first, sink->parent, sink->temporary, 0) == 0;
    }
    if (!sink->drafted)
        return fail_write(sink, err);
    return entry->type == ENTRY_FILE || put_in_place(sink, err);
}

static bool begin_entry(tree_sink *sink, const tree_entry *entry, error *err)
{
    bool guarded = sink->kind == SINK_GUARDED;
    const char *reason = guarded ? reason_to_refuse(sink, entry) : NULL;
    if (reason)
        return refuse(sink, reason);
    if (!enter_parent(sink, entry->path, err))
        return guarded && errno == ENOTDIR && refuse(sink, "its folder is a link or a file");

    const char *leaf = *leaf_of(entry->path) ? leaf_of(entry->path) : ".";
    struct stat old;
    sink->replaces = fstatat(sink->parent, leaf, &old, AT_SYMLINK_NOFOLLOW) == 0;
    bool replaces_file = sink->replaces && S_ISREG(old.st_mode);
    if (entry->mode == ENTRY_USUAL_MODE)
        sink->current.mode = replaces_file ? old.st_mode & 0777 : 0644;
    if (guarded) {
        /* Nobody gets more rights than they had, or than the caller's umask gives. */
        mode_t usual = replaces_file ? old.st_mode : 0644 & ~sink->umask;
        sink->current.mode &= usual | 0700 | (usual & 0044) >> 2;
        sink->current.mtime_ns = 0;
    }

    sink->made += entry->type == ENTRY_FOLDER;
    if (entry->type == ENTRY_FOLDER)
        return make_folder(sink, sink->replaces ? &old : NULL, err);
    if (sink->replaces && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return fail_write(sink, err);
    }
    if (guarded && sink->replaces && !replaces_file)
        return refuse(sink, "a link or a special file is in its place");
    /* A read-only file may replace its own earlier copy. */
    bool is_recopy = !guarded && entry->mode != ENTRY_USUAL_MODE && !(entry->mode & 0200);
    if (replaces_file && !is_recopy && faccessat(sink->parent, leaf, W_OK, 0) < 0)
        return fail_write(sink, err);
    return make_draft(sink, entry, err);
}

static bool take_entry(tree_sink *sink, bytes payload, error *err)
{
    tree_entry entry;
    if (!tree_entry_read(&entry, payload, err))
        return false;
    free(sink->current.path);
    sink->current = (attributes){xstrdup(entry.path), entry.mode, entry.mtime_ns};
    sink->in_file = entry.type == ENTRY_FILE;
    if (++sink->entries > TREE_MOST_ENTRIES && sink->kind == SINK_GUARDED)
        return fail(err, ERROR_TOO_LARGE, "more than %d files came out; pack them into an archive",
                    TREE_MOST_ENTRIES);

    if (sink->kind == SINK_TRUSTING)
        return begin_entry(sink, &entry, err);
    if (sink->kind == SINK_GUARDED) {
        error problem;
        if (!begin_entry(sink, &entry, &problem) && !*sink->first_failure.message)
            sink->first_failure = problem;
        return true;
    }
    return (sink->in_file && sink->entries == 1) ||
           fail(err, ERROR_IS_DIRECTORY, "%s is not a single file", entry.path);
}

static bool finish_file(tree_sink *sink, error *err)
{
    autoclose int fd = take_fd(&sink->fd);
    struct timespec times[2];
    fill_times(times, sink->current.mtime_ns);
    if (!file_end_sparse(fd) || fchmod(fd, sink->current.mode) < 0 || futimens(fd, times) < 0 ||
        close(take_fd(&fd)) < 0)
        return fail_write(sink, err);
    return put_in_place(sink, err);
}

static bool take_content(tree_sink *sink, bytes piece, error *err)
{
    sink->size += piece.size;
    if (sink->size > TREE_MOST_BYTES && sink->kind != SINK_TRUSTING)
        return fail(err, ERROR_TOO_LARGE, "more than %s came out; copy less at a time",
                    format_size(TREE_MOST_BYTES).text);

    sink->in_file = piece.size > 0;
    if (sink->kind == SINK_STREAM)
        return file_write_all(sink->fd, piece) || fail_write(sink, err);
    if (sink->fd < 0)
        return true;
    if (piece.size == 0)
        return finish_file(sink, err);
    /* A sparse file must fit where it did before. */
    return file_write_sparse(sink->fd, piece) || fail_write(sink, err);
}

bool tree_sink_feed(tree_sink *sink, const frame *f, error *err)
{
    if (sink->in_file != (f->type == FRAME_CONTENT))
        return fail(err, ERROR_PROTOCOL, "a %s frame came out of turn", frame_name(f->type));
    if (f->type == FRAME_CONTENT)
        return take_content(sink, f->payload, err);
    if (f->type == FRAME_ENTRY)
        return take_entry(sink, f->payload, err);
    if (!finish_folders(sink, err))
        return false;
    *err = sink->first_failure;
    return !*err->message;
}

uint64_t tree_sink_written(const tree_sink *sink)
{
    return sink->made;
}

const strlist *tree_sink_overwritten(const tree_sink *sink)
{
    return &sink->overwritten;
}

const strlist *tree_sink_refused(const tree_sink *sink)
{
    return &sink->refused;
}
