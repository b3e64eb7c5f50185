#include "skill/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "skill/json_schema.h"
#include "skill/verbatim.h"

enum { REGISTRY_FORMAT = 1, LONGEST_NAME = 64 };
#define MOST_RECORD_BYTES (8 * MIB)
#define SUFFIX ".json"

bool registry_check_name(const char *name, error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    return (size > 0 && size <= LONGEST_NAME && !name[size] && *name != '-') ||
           fail(err, ERROR_USAGE, "a skill's name is up to %d of a-z, 0-9, _ and -, not \"%.80s\"",
                LONGEST_NAME, name);
}

/* Whoever can write there decides what counts as reviewed. */
static char *find_folder(error *err)
{
    autofree char *state = paths_state(), *folder = path_join(state, "skills");
    struct stat status;
    if (stat(folder, &status) < 0 || (status.st_uid == geteuid() && !(status.st_mode & 0077)))
        return take(folder);
    fail(err, ERROR_SKILL, "%s is not yours alone; check what it holds, then chmod it to 700",
         folder);
    return NULL;
}

static char *find_record(const char *name, error *err)
{
    autofree char *folder = registry_check_name(name, err) ? find_folder(err) : NULL;
    return folder ? xformat("%s/%s" SUFFIX, folder, name) : NULL;
}

static bool fail_unknown(error *err, const char *name)
{
    return fail(err, ERROR_NOT_FOUND, "there is no skill \"%s\"; `ctrun skill ls` lists them",
                name);
}

static bool check_record(const cJSON *record, const char *name, const char *path, error *err)
{
    static const char *const texts[] = {"description", "origin", "folder",  "entry",
                                        "language",    "image",  "image_id"};
    const cJSON *version = json_get(record, "version"), *files = json_get(record, "files");
    if (verbatim_is_number(version) && version->valuedouble > REGISTRY_FORMAT)
        return fail(err, ERROR_SKILL, "%s is from a newer ctrun; upgrade to use it", path);

    bool whole = verbatim_is_number(version) && text_equal(json_string(record, "name"), name) &&
                 cJSON_IsArray(json_get(record, "hosts")) &&
                 json_schema_check(json_get(record, "input"), err);
    for (size_t i = 0; i < COUNT(texts); i++)
        whole = whole && json_string(record, texts[i]);
    return (whole && json_string(files, json_string(record, "entry"))) ||
           fail(err, ERROR_SKILL, "%s is damaged; remove the skill and add it again", path);
}

cJSON *registry_read(const char *name, error *err)
{
    autofree char *path = find_record(name, err);
    scoped(buffer) text = {0};
    if (!path)
        return NULL;
    if (!file_read(&text, path, MOST_RECORD_BYTES, err)) {
        if (err->code == ERROR_NOT_FOUND)
            fail_unknown(err, name);
        return NULL;
    }
    owned(cJSON) *record = verbatim_parse(buffer_bytes(&text), err);
    return check_record(record, name, path, err) ? take(record) : NULL;
}

cJSON *registry_list(error *err)
{
    autofree char *folder = find_folder(err);
    scoped(strlist) files = {0};
    if (!folder)
        return NULL;
    if (!folder_list(&files, AT_FDCWD, folder) && errno != ENOENT) {
        fail_errno(err, ERROR_IO, "cannot list %s", folder);
        return NULL;
    }

    strlist_sort(&files);
    cJSON *records = cJSON_CreateArray();
    strlist_each (file, &files) {
        if (!text_ends_with(file, SUFFIX))
            continue;
        autofree char *name = xstrndup(file, strlen(file) - strlen(SUFFIX));
        error problem;
        if (!cJSON_AddItemToArray(records, registry_read(name, &problem)))
            say("%s", problem.message);
    }
    return records;
}

bool registry_write(cJSON *record, error *err)
{
    json_set_number(record, "version", REGISTRY_FORMAT);
    autofree char *path = find_record(json_string(record, "name"), err);
    autofree char *folder = path ? find_folder(err) : NULL, *text = json_format(record);
    return folder && folder_make(folder, 0700, err) && file_replace(path, bytes_of(text), err);
}

bool registry_remove(const char *name, error *err)
{
    autofree char *path = find_record(name, err);
    if (!path || unlink(path) == 0)
        return path != NULL;
    return errno == ENOENT ? fail_unknown(err, name)
                           : fail_errno(err, ERROR_IO, "cannot remove %s", path);
}
