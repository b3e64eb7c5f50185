#include "broker/session_record.h"

#include <fcntl.h>

#include "base/file.h"

enum { SESSION_FORMAT = 1 };

void session_record_free(session_record *r)
{
    free(r->name);
    free(r->principal);
    free(r->sandbox_id);
    free(r->backend);
    free(r->engine);
    session_binding_free(&r->binding);
    *r = (session_record){0};
}

char *session_archive_path(const char *folder)
{
    return path_join(folder, "work.tar");
}

bool session_record_read(session_record *out, const char *folder, error *err)
{
    autofree char *path = path_join(folder, "session.json");
    scoped(buffer) text = {0};
    if (!file_read(&text, path, MIB, err))
        return false;
    owned(cJSON) *json = json_parse(buffer_bytes(&text), err);
    if (json_count(json, "version") > SESSION_FORMAT)
        return fail(err, ERROR_SESSION, "%s is from a newer ctrun; upgrade to open it", path);

    const cJSON *live = json_get(json, "sandbox");
    scoped(session_record) r = {
        .name = xstrdup(json_string(json, "name")),
        .principal = xstrdup(json_string(json, "principal")),
        .binding.profile = xstrdup(json_string(json, "profile")),
        .binding.language = xstrdup(json_string(json, "language")),
        .last_used = (time_t)json_count(json, "last_used"),
        .lost_at = (time_t)json_count(json, "lost_at"),
        .keep_ms = json_count(json, "keep_ms"),
        .disk_limit = json_count(json, "disk_limit"),
        .disk_bytes = json_count(json, "disk_bytes"),
        .sandbox_id = xstrdup(json_string(live, "id")),
        .backend = xstrdup(json_string(live, "backend")),
        .engine = xstrdup(json_string(live, "engine")),
    };
    if (json_count(json, "version") == 0 || !r.name || !r.principal || !r.binding.profile ||
        !r.binding.language || r.keep_ms == 0 ||
        !json_strings(&r.binding.overrides, json, "overrides") ||
        !json_strings(&r.binding.packages, json, "packages"))
        return fail(
            err, ERROR_SESSION,
            "%s is damaged; remove the session, and load the work.tar beside it if there is one",
            path);
    *out = r;
    r = (session_record){0};
    return true;
}

bool session_record_write(const session_record *r, const char *folder, error *err)
{
    owned(cJSON) *json = cJSON_CreateObject();
    json_set_number(json, "version", SESSION_FORMAT);
    json_set_text(json, "name", r->name);
    json_set_text(json, "principal", r->principal);
    json_set(json, "profile", cJSON_CreateString(r->binding.profile));
    json_set_text(json, "language", r->binding.language);
    json_set_strings(json, "overrides", &r->binding.overrides);
    json_set_strings(json, "packages", &r->binding.packages);
    json_set_number(json, "last_used", (double)r->last_used);
    json_set_number(json, "keep_ms", (double)r->keep_ms);
    json_set_number(json, "disk_limit", (double)r->disk_limit);
    json_set_number(json, "disk_bytes", (double)r->disk_bytes);
    if (r->lost_at)
        json_set_number(json, "lost_at", (double)r->lost_at);
    if (r->sandbox_id) {
        cJSON *live = cJSON_AddObjectToObject(json, "sandbox");
        json_set_text(live, "id", r->sandbox_id);
        json_set_text(live, "backend", r->backend);
        json_set_text(live, "engine", r->engine);
    }

    autofree char *path = path_join(folder, "session.json"), *text = json_format(json);
    return file_replace(path, bytes_of(text), err);
}

/* While a sandbox holds the files, `last_used` on disk is only when it was started. */
bool session_record_has_expired(const session_record *r)
{
    time_t since = r->sandbox_id ? r->lost_at : r->last_used;
    return since > 0 && (uint64_t)time(NULL) > (uint64_t)since + (r->keep_ms + 999) / 1000;
}
