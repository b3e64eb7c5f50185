#include "agent/secret.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum { SHORTEST_SECRET = 8 };

static bool is_secret(const char *key)
{
    return key && strlen(key) >= SHORTEST_SECRET;
}

bool secret_is_in(const char *key, bytes data)
{
    return is_secret(key) && data.size > 0 && memmem(data.data, data.size, key, strlen(key));
}

char *secret_withdraw(const char *variable)
{
    static const char blank[] = " \t\r\n";
    const char *value = getenv(variable);
    if (!value)
        return NULL;
    value += strspn(value, blank);
    size_t size = strlen(value);
    while (size > 0 && strchr(blank, value[size - 1]))
        size--;
    char *key = size > 0 ? xstrndup(value, size) : NULL;

    scoped(strlist) holders = {0};
    strlist_add(&holders, variable);
    for (char **entry = environ; *entry; entry++)
        if (secret_is_in(key, bytes_of(strchr(*entry, '='))))
            strlist_adopt(&holders, xstrndup(*entry, strcspn(*entry, "=")));
    strlist_each (name, &holders)
        unsetenv(name);
    return key;
}

char *secret_hide(const char *key, const char *text)
{
    return is_secret(key) ? text_replace(text, key, "***") : xstrdup(text);
}

void secret_hide_within(const char *key, cJSON *value)
{
    if (cJSON_IsString(value) && secret_is_in(key, bytes_of(value->valuestring))) {
        autofree char *hidden = secret_hide(key, value->valuestring);
        cJSON_SetValuestring(value, hidden);
    }
    cJSON *member;
    cJSON_ArrayForEach (member, value)
        secret_hide_within(key, member);
}

static bool file_holds(const char *key, const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    scoped(buffer) window = {0};
    size_t overlap = strlen(key);
    while (fd >= 0 && buffer_read(&window, fd, 256 * KIB) > 0) {
        if (secret_is_in(key, buffer_bytes(&window)))
            return true;
        if (window.size > overlap)
            buffer_consume(&window, window.size - overlap);
    }
    return false;
}

DEFINE_OWNED(FTS, fts_close)

bool secret_check_files(const char *key, const char *path, error *err)
{
    if (!is_secret(key))
        return true;
    owned(FTS) *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_errno(err, ERROR_IO, "cannot read %s", path);
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && file_holds(key, entry->fts_path))
            return fail(err, ERROR_UNSAFE_FILE,
                        "%s holds the API key, which must not reach a sandbox; leave it out of -f",
                        entry->fts_path);
    return true;
}
