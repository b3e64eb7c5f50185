#include "skill/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum { MOST_ENTRIES = 1000, MOST_DEPTH = 16 };
#define MOST_BYTES (16 * MIB)

static bool read_folder(snapshot *s, int folder, const char *prefix, unsigned depth, error *err);

static bool read_file(snapshot *s, int fd, const char *path, error *err)
{
    s->files = xreallocarray(s->files, s->count + 1, sizeof *s->files);
    snapshot_file *file = &s->files[s->count++];
    *file = (snapshot_file){.path = xstrdup(path)};
    bool whole = file_read_fd(&file->content, fd, path, MOST_BYTES - s->size, err);
    s->size += file->content.size;
    if (!whole && err->code == ERROR_TOO_LARGE)
        return fail(err, ERROR_SKILL, "a skill holds at most %s; put large data in its image",
                    format_size(MOST_BYTES).text);
    return whole;
}

static bool is_plain_entry(const struct stat *status, const char *path, error *err)
{
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) ||
           fail(err, ERROR_SKILL, "%s is %s; a skill holds only files and folders", path,
                S_ISLNK(status->st_mode) ? "a link" : "a special file");
}

/* Opening a device has effects, so the type is looked at before the open as well as after it. */
static bool read_entry(snapshot *s, int folder, const char *name, const char *path, unsigned depth,
                       error *err)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !is_plain_entry(&status, path, err))
        return false;
    autoclose int fd =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(err, ERROR_SKILL, "cannot read %s", path);
    if (!S_ISDIR(status.st_mode))
        return is_plain_entry(&status, path, err) && read_file(s, fd, path, err);
    autofree char *prefix = xformat("%s/", path);
    return read_folder(s, fd, prefix, depth + 1, err);
}

static bool read_folder(snapshot *s, int folder, const char *prefix, unsigned depth, error *err)
{
    scoped(strlist) names = {0};
    if (!folder_list(&names, folder, "."))
        return fail_errno(err, ERROR_SKILL, "cannot list ./%s", prefix);
    s->entries += names.count;
    if (s->entries > MOST_ENTRIES || depth > MOST_DEPTH)
        return fail(err, ERROR_SKILL,
                    "a skill holds at most %d files in %d levels; put its packages in its image",
                    MOST_ENTRIES, MOST_DEPTH);

    strlist_sort(&names);
    strlist_each (name, &names) {
        autofree char *path = xformat("%s%s", prefix, name);
        if (text_equal(name, ".git") || text_equal(name, "__pycache__"))
            continue;
        if (!text_is_plain(bytes_of(name)))
            return fail(err, ERROR_SKILL, "the name of %s is not UTF-8; rename it", path);
        if (!read_entry(s, folder, name, path, depth, err))
            return false;
    }
    return true;
}

bool snapshot_take(snapshot *out, const char *folder, error *err)
{
    autoclose int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, ERROR_SKILL, "cannot open %s", folder);
    return read_folder(out, fd, "", 0, err);
}

void snapshot_free(snapshot *s)
{
    for (size_t i = 0; i < s->count; i++) {
        free(s->files[i].path);
        buffer_free(&s->files[i].content);
    }
    free(s->files);
    *s = (snapshot){0};
}

const snapshot_file *snapshot_find(const snapshot *s, const char *path)
{
    for (size_t i = 0; i < s->count; i++)
        if (text_equal(s->files[i].path, path))
            return &s->files[i];
    return NULL;
}

cJSON *snapshot_hashes(const snapshot *s)
{
    cJSON *hashes = cJSON_CreateObject();
    for (size_t i = 0; i < s->count; i++)
        json_set_text(hashes, s->files[i].path, sha256_of(buffer_bytes(&s->files[i].content)).hex);
    return hashes;
}

bool snapshot_verify(const snapshot *s, const cJSON *hashes, error *err)
{
    owned(cJSON) *present = snapshot_hashes(s);
    const cJSON *file;
    cJSON_ArrayForEach (file, present) {
        const char *pinned = json_string(hashes, file->string);
        if (!text_equal(pinned, file->valuestring))
            return fail(err, ERROR_SKILL, "%s %s", file->string, pinned ? "has changed" : "is new");
    }
    cJSON_ArrayForEach (file, hashes)
        if (!json_get(present, file->string))
            return fail(err, ERROR_SKILL, "%s is gone", file->string);
    return true;
}
