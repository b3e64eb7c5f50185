#include "http/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"

enum { VERSION = 1, LONGEST_NAME = 64, MOST_RUNS = 256 };
#define LARGEST_FILE (16 * MIB)

/* Such a name needs no escaping as a label of a metric. */
static bool is_name(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@-";
    return text && *text && strlen(text) <= LONGEST_NAME && !text[strspn(text, allowed)];
}

bool grant_read(grant *out, const cJSON *row, error *err)
{
    *out = (grant){
        .name = xstrdup(json_string(row, "name")),
        .sha256 = xstrdup(json_string(row, "sha256")),
        .sessions = json_count(row, "sessions"),
        .stored_bytes = json_count(row, "stored_bytes"),
        .runs = json_count(row, "runs"),
        .all_metrics = json_is_true(row, "all_metrics"),
    };
    const char *rate_text = json_string(row, "rate");
    if (!is_name(out->name))
        return fail(err, ERROR_USAGE, "a tenant's name is 1 to %d letters, digits and . _ @ -",
                    LONGEST_NAME);
    if (out->runs == 0 || out->runs > MOST_RUNS)
        return fail(err, ERROR_USAGE, "a tenant has from 1 to %d runs at once", MOST_RUNS);
    if (!out->sha256 || !rate_text || !json_strings(&out->profiles, row, "profiles") ||
        out->profiles.count == 0)
        return fail(err, ERROR_USAGE, "tenant %s lacks its hash, rate or profiles", out->name);
    return rate_parse(&out->rate, rate_text, err);
}

void grant_copy(grant *out, const grant *from)
{
    *out = *from;
    out->name = xstrdup(from->name);
    out->sha256 = xstrdup(from->sha256);
    out->profiles = (strlist){0};
    strlist_extend(&out->profiles, &from->profiles);
}

void grant_free(grant *g)
{
    free(g->name);
    free(g->sha256);
    strlist_free(&g->profiles);
    *g = (grant){0};
}

char *tokens_path(void)
{
    autofree char *state = paths_state();
    return path_join(state, "tokens.json");
}

static cJSON *parse_rows(bytes text, error *err)
{
    owned(cJSON) *file = json_parse(text, err);
    if (!file)
        return NULL;
    cJSON *rows = json_get(file, "tokens");
    if (json_count(file, "version") != VERSION || !cJSON_IsArray(rows)) {
        fail(err, ERROR_USAGE, "it is not a file of version %d", VERSION);
        return NULL;
    }
    for (const cJSON *row = rows->child; row; row = row->next) {
        scoped(grant) g = {0};
        if (!grant_read(&g, row, err))
            return NULL;
    }
    return cJSON_DetachItemViaPointer(file, rows);
}

static bool read_private(buffer *out, int fd, const char *path, error *err)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(err, ERROR_IO, "cannot read %s", path);
    if (status.st_uid != geteuid() || (status.st_mode & 0077))
        return fail(err, ERROR_PERMISSION, "%s is not yours alone; check it, and `chmod 600` it",
                    path);
    return file_read_fd(out, fd, path, LARGEST_FILE, err);
}

cJSON *tokens_read(const char *path, error *err)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return cJSON_CreateArray();
    scoped(buffer) text = {0};
    if (!read_private(&text, fd, path, err))
        return NULL;
    cJSON *rows = parse_rows(buffer_bytes(&text), err);
    if (!rows)
        fail_context(err, "mend or remove %s", path);
    return rows;
}

bool tokens_write(const char *path, const cJSON *rows, error *err)
{
    owned(cJSON) *file = cJSON_CreateObject();
    json_set_number(file, "version", VERSION);
    json_set(file, "tokens", cJSON_Duplicate(rows, true));
    autofree char *text = json_format(file), *line = xformat("%s\n", text);
    return file_replace(path, bytes_of(line), err);
}

int tokens_lock(const char *path, error *err)
{
    autofree char *folder = xstrdup(path), *lock = xformat("%s.lock", path);
    if (!folder_make(dirname(folder), 0700, err))
        return -1;
    autoclose int fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return take_fd(&fd);
    fail_errno(err, ERROR_IO, "cannot lock %s", lock);
    return -1;
}
