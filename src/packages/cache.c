#include "packages/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"

#define ABOUT "about.json"
enum { LOCK_RETRY_US = 50000 };

static void entry_at(cache_entry *out, const char *state_folder, const char *key)
{
    *out = (cache_entry){.folder = xformat("%s/packages/%s", state_folder, key)};
    out->archive = path_join(out->folder, "files.tar");
}

void cache_entry_init(cache_entry *out, const char *state_folder, const cJSON *about)
{
    autofree char *text = json_format(about), *key = xstrndup(sha256_of(bytes_of(text)).hex, 32);
    entry_at(out, state_folder, key);
}

void cache_entry_free(cache_entry *e)
{
    free(e->folder);
    free(e->archive);
    free(e->id);
}

/* The same request may give other versions once its entry has been pruned. */
static bool identify(cache_entry *e, struct stat *archive)
{
    if (stat(e->archive, archive) < 0)
        return false;
    e->id = xformat("%s%llx%08lx", basename(e->folder), (unsigned long long)archive->st_mtim.tv_sec,
                    archive->st_mtim.tv_nsec);
    return true;
}

bool cache_entry_find(cache_entry *e)
{
    if (!identify(e, &(struct stat){0}))
        return false;
    utimensat(AT_FDCWD, e->folder, NULL, 0);
    return true;
}

/* Fails with EWOULDBLOCK, or with ENOENT if the last holder has removed the folder. */
static int try_lock(const char *folder)
{
    autoclose int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ENOENT;
    return status.st_nlink > 0 ? take_fd(&fd) : -1;
}

int cache_entry_lock(const cache_entry *e, progress *waiter, error *err)
{
    for (bool first = true; folder_make(e->folder, 0700, err); first = false) {
        int lock = try_lock(e->folder);
        if (lock >= 0)
            return lock;
        if (errno != EWOULDBLOCK && errno != ENOENT) {
            fail_errno(err, ERROR_IO, "cannot lock %s", e->folder);
            break;
        }
        if (progress_cancelled(waiter)) {
            fail(err, ERROR_CANCELLED, "cancelled");
            break;
        }
        if (first)
            progress_report(waiter, "waiting for another run to install these packages");
        usleep(LOCK_RETRY_US);
    }
    return -1;
}

bool cache_entry_prepare(const cache_entry *e, const cJSON *about, error *err)
{
    scoped(strlist) names = {0};
    folder_list(&names, AT_FDCWD, e->folder);
    strlist_each (name, &names) {
        autofree char *leftover = path_join(e->folder, name);
        unlink(leftover);
    }
    autofree char *path = path_join(e->folder, ABOUT), *text = json_format(about);
    return file_replace(path, bytes_of(text), err);
}

/* The keys of all entries, whole or not, the least recently used first. */
static void list_keys(strlist *out, const char *state_folder)
{
    autofree char *root = path_join(state_folder, "packages");
    scoped(strlist) names = {0}, dated = {0};
    folder_list(&names, AT_FDCWD, root);
    strlist_each (name, &names) {
        autofree char *path = path_join(root, name);
        struct stat status;
        if (stat(path, &status) == 0)
            strlist_adopt(&dated, xformat("%020lld/%s", (long long)status.st_mtime, name));
    }
    strlist_sort(&dated);
    strlist_each (item, &dated)
        strlist_add(out, basename(item));
}

/* NULL unless the entry is whole. */
static cJSON *describe(cache_entry *e, time_t *last_used)
{
    struct stat folder, archive;
    if (stat(e->folder, &folder) < 0 || !identify(e, &archive))
        return NULL;
    autofree char *path = path_join(e->folder, ABOUT);
    scoped(buffer) text = {0};
    error ignored;
    file_read(&text, path, MIB, &ignored);
    owned(cJSON) *about = json_parse(buffer_bytes(&text), &ignored);

    cJSON *row = cJSON_IsObject(about) ? take(about) : cJSON_CreateObject();
    *last_used = folder.st_mtime;
    json_set_text(row, "id", e->id);
    json_set_number(row, "size", (double)archive.st_size);
    json_set_text(row, "last_used", format_time(*last_used).text);
    return row;
}

cJSON *cache_list(const char *state_folder)
{
    cJSON *rows = cJSON_CreateArray();
    scoped(strlist) keys = {0};
    list_keys(&keys, state_folder);
    for (size_t i = keys.count; i-- > 0;) {
        scoped(cache_entry) e;
        entry_at(&e, state_folder, keys.items[i]);
        cJSON_AddItemToArray(rows, describe(&e, &(time_t){0}));
    }
    return rows;
}

cJSON *cache_prune(const char *state_folder, time_t idle_seconds, uint64_t most_bytes)
{
    cJSON *removed = cJSON_CreateArray();
    scoped(strlist) keys = {0};
    list_keys(&keys, state_folder);
    uint64_t total = 0;
    for (size_t i = keys.count; i-- > 0;) {
        scoped(cache_entry) e;
        entry_at(&e, state_folder, keys.items[i]);
        autoclose int lock = try_lock(e.folder);
        time_t last_used = 0;
        owned(cJSON) *row = describe(&e, &last_used);
        total += json_count(row, "size");
        bool is_wanted = row && time(NULL) - last_used < idle_seconds && total <= most_bytes;
        if (lock >= 0 && !is_wanted && folder_remove(AT_FDCWD, e.folder))
            cJSON_AddItemToArray(removed, take(row));
    }
    return removed;
}
