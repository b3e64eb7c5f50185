#include "guest/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "guest/regular_file.h"

typedef struct {
    char *path;
    int watch;        /* of a folder */
    uint64_t looks;   /* a digest of a file's metadata */
    uint64_t content; /* a digest of that, or 0 */
    uint64_t changed; /* the generation in which it last did */
    uint64_t walk;    /* the last walk that found it */
} record;

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const record *)a)->path, ((const record *)b)->path);
}

static int compare_watches(const void *a, const void *b)
{
    return ((const record *)a)->watch - ((const record *)b)->watch;
}

static void record_free(void *pointer)
{
    free(((record *)pointer)->path);
    free(pointer);
}

static record *find_or_add(void **tree, record key, int (*compare)(const void *, const void *))
{
    record **slot = tsearch(&key, tree, compare);
    if (*slot == &key) {
        *slot = NEW(record);
        **slot = (record){.path = xstrdup(key.path), .watch = key.watch};
    }
    return *slot;
}

static void drop_file(changes *c, const char *path)
{
    record **slot = tfind(&(record){.path = (char *)path}, &c->files, compare_paths);
    if (slot) {
        record *gone = *slot;
        tdelete(gone, &c->files, compare_paths);
        record_free(gone);
    }
}

static void stop_watching(changes *c)
{
    close_fd(&c->inotify);
    c->watching = false;
}

static void watch_folder(changes *c, const char *path)
{
    uint32_t events = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE | IN_DELETE;
    int watch =
        inotify_add_watch(c->inotify, path_shortcut(path), events | IN_ONLYDIR | IN_DONT_FOLLOW);
    if (watch < 0)
        stop_watching(c);
    else
        find_or_add(&c->folders, (record){.path = (char *)path, .watch = watch}, compare_watches);
}

static uint64_t digest_content(const char *path)
{
    static char piece[64 * KIB];
    autoclose int fd = open_regular_file(path);
    uint64_t digest = 1;
    for (ssize_t got; (got = read(fd, piece, sizeof piece)) > 0;)
        digest = digest * 31 + text_hash((bytes){piece, (size_t)got});
    return digest;
}

static void look_at(changes *c, const char *path, bool known_changed)
{
    struct stat status;
    bool present = lstat(path_shortcut(path), &status) == 0;
    c->stale |= !present && errno == EACCES && known_changed;
    if (!present ||
        !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode))) {
        drop_file(c, path);
    } else if (S_ISDIR(status.st_mode)) {
        if (c->unlocks && (status.st_mode & 0500) != 0500)
            chmod(path, status.st_mode | 0500);
        if (c->watching)
            watch_folder(c, path);
        scoped(strlist) names = {0};
        folder_list(&names, AT_FDCWD, path_shortcut(path));
        strlist_each (name, &names) {
            autofree char *inner = path_join(path, name);
            look_at(c, inner, false);
        }
    } else {
        const int64_t metadata[] = {
            (int64_t)status.st_ino, status.st_size,         status.st_mode,
            status.st_mtim.tv_sec,  status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
            status.st_ctim.tv_nsec,
        };
        uint64_t looks = text_hash((bytes){(const char *)metadata, sizeof metadata});
        record *file = find_or_add(&c->files, (record){.path = (char *)path}, compare_paths);
        uint64_t content = c->must_watch && !c->watching ? digest_content(path) : 0;
        if (known_changed || file->looks != looks ||
            (content && file->content && content != file->content))
            file->changed = ++c->generation;
        /* An event names only one of a file's hard links. */
        c->stale |= known_changed && status.st_nlink > 1;
        file->looks = looks;
        file->content = content;
        file->walk = c->walk;
    }
}

typedef struct {
    strlist *paths;
    uint64_t changed_after, missed_by_walk;
} selection;

static void select_file(const void *node, VISIT visit, void *context)
{
    const record *file = *(const record *const *)node;
    const selection *s = context;
    if ((visit == postorder || visit == leaf) &&
        (file->changed > s->changed_after || file->walk < s->missed_by_walk))
        strlist_add(s->paths, file->path);
}

static void walk(changes *c)
{
    tdestroy(take(c->folders), record_free);
    c->stale = false;
    c->walk++;
    look_at(c, SANDBOX_WORK, false);

    scoped(strlist) gone = {0};
    twalk_r(c->files, select_file, &(selection){&gone, UINT64_MAX, c->walk});
    strlist_each (path, &gone)
        drop_file(c, path);
}

static void apply_event(changes *c, const struct inotify_event *event)
{
    bool of_folder = event->mask & IN_ISDIR;
    c->stale |= (event->mask & IN_Q_OVERFLOW) || (of_folder && (event->mask & IN_MOVED_FROM));
    record **slot = tfind(&(record){.watch = event->wd}, &c->folders, compare_watches);
    if (!slot || (c->stale && of_folder))
        return;

    record *folder = *slot;
    if (event->mask & IN_IGNORED) {
        tdelete(folder, &c->folders, compare_watches);
        record_free(folder);
    } else if (event->len > 0 && (!of_folder || (event->mask & (IN_CREATE | IN_MOVED_TO)))) {
        autofree char *path = path_join(folder->path, event->name);
        /* A write through a mapping may move no timestamp, and shows only as the file is closed. */
        look_at(c, path, event->mask & (IN_MODIFY | IN_CLOSE_WRITE));
    }
}

/* Only the events that are there now: a busy background program must not hold the guest here. */
static void apply_events(changes *c)
{
    enum { MOST_FOLDER_EVENTS = 64 };
    int waiting = 0, folder_events = 0;
    if (ioctl(c->inotify, FIONREAD, &waiting) < 0 || waiting == 0)
        return;
    autofree char *events = xcalloc((size_t)waiting, 1);
    ssize_t size = read(c->inotify, events, (size_t)waiting);
    for (const char *at = events; at < events + size;) {
        const struct inotify_event *event = (const void *)at;
        /* Each new folder is walked, so past a few it is cheaper to walk once. */
        c->stale |= (event->mask & IN_ISDIR) && ++folder_events > MOST_FOLDER_EVENTS;
        apply_event(c, event);
        at += sizeof *event + event->len;
    }
}

void changes_watch(changes *c)
{
    if (c->watching)
        return;
    c->must_watch = true;
    c->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    c->watching = c->inotify >= 0;
    c->stale = true;
}

void changes_forget(changes *c)
{
    tdestroy(take(c->files), record_free);
    c->stale = true;
}

uint64_t changes_mark(changes *c)
{
    if (c->watching)
        apply_events(c);
    if (!c->watching || c->stale)
        walk(c);
    return c->generation;
}

void changes_since(strlist *out, changes *c, uint64_t mark)
{
    if (changes_mark(c) == mark)
        return;
    scoped(strlist) paths = {0};
    twalk_r(c->files, select_file, &(selection){&paths, mark, 0});
    strlist_each (path, &paths)
        strlist_add(out, path_beneath(path, SANDBOX_WORK));
}
