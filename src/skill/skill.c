#include "skill/skill.h"

#include <string.h>

#include "base/clock.h"
#include "base/result.h"
#include "base/text.h"
#include "profile/profile.h"
#include "skill/json_schema.h"
#include "skill/manifest.h"
#include "skill/registry.h"
#include "skill/verbatim.h"

static cJSON *make_request(const cJSON *record)
{
    cJSON *request = client_request("run");
    client_request_profile(request, json_string(record, "profile"));
    client_request_override(request, "commands.children", "false");
    json_set_bool(request, "untrusted", true);
    json_set_text(request, "lang", json_string(record, "language"));
    json_set_text(request, "file", json_string(record, "entry"));
    json_set_text(request, "pull", "never");
    json_set_text(request, "image_id", json_string(record, "image_id"));
    json_set(request, "only_hosts", cJSON_Duplicate(json_get(record, "hosts"), true));
    return request;
}

static bytes entry_of(const cJSON *record, const snapshot *s)
{
    return buffer_bytes(&snapshot_find(s, json_string(record, "entry"))->content);
}

/* A dry run shows that the profile takes the skill, and which image it would get. */
static bool pin_image(cJSON *record, const snapshot *s, error *err)
{
    owned(cJSON) *request = make_request(record);
    json_set_bool(request, "dry_run", true);
    owned(cJSON) *result =
        client_perform_once(&(client_call){.request = request, .code = entry_of(record, s)});
    if (!result_check(result, err))
        return false;

    const cJSON *report = json_get(result, "dry_run"), *verdict = json_get(report, "verdict");
    const char *name = json_string(result, "profile"), *image = json_string(report, "image");
    if (text_equal(json_string(verdict, "decision"), "deny"))
        return fail(err, ERROR_DENIED, "profile %s would deny every run: %s", name,
                    json_string(verdict, "reason"));
    if (json_count(result, "tier") == TIER_SESSION)
        return fail(err, ERROR_SKILL, "profile %s needs a session, which a skill never has", name);
    const char *backend = json_string(json_get(report, "settings"), "backend");
    if (text_equal(backend, "process"))
        return fail(err, ERROR_SKILL,
                    "profile %s has no image to pin; choose another, or give it `backend: docker`",
                    name);
    if (!json_string(report, "image_id"))
        return fail(err, ERROR_IMAGE,
                    "cannot pin the image %s; get it with `ctrun image`, or see `ctrun doctor`",
                    image);
    json_set_text(record, "image", image);
    json_set_text(record, "image_id", json_string(report, "image_id"));
    return true;
}

static bool check_name_is_free(const char *name, const char *folder, error *err)
{
    owned(cJSON) *earlier = registry_read(name, err);
    const char *other = json_string(earlier, "folder");
    if (!earlier)
        return err->code == ERROR_NOT_FOUND;
    return text_equal(other, folder) ||
           fail(err, ERROR_SKILL, "the skill \"%s\" is already that of %s; remove it first", name,
                other);
}

static bool pin(cJSON **record, const char *folder, const char *reference, error *err)
{
    scoped(snapshot) s = {0};
    if (!text_is_plain(bytes_of(folder)))
        return fail(err, ERROR_SKILL, "its path is not UTF-8; rename it");
    if (!snapshot_take(&s, folder, err) || !(*record = manifest_read(&s, err)))
        return false;
    client_request_profile(*record, reference);
    json_set_text(*record, "folder", folder);
    json_set_text(*record, "added", format_time(time(NULL)).text);
    json_set(*record, "files", snapshot_hashes(&s));
    return check_name_is_free(json_string(*record, "name"), folder, err) &&
           pin_image(*record, &s, err) && registry_write(*record, err);
}

cJSON *skill_add(const char *folder, const char *reference, error *err)
{
    autofree char *real = realpath(folder, NULL);
    owned(cJSON) *record = NULL;
    if (!real)
        fail_errno(err, ERROR_SKILL, "cannot open %s", folder);
    else if (pin(&record, real, reference, err))
        return take(record);
    else
        fail_context(err, "%s", folder);
    return NULL;
}

static cJSON *refuse_change(const cJSON *record, const error *change)
{
    error err;
    fail(&err, ERROR_SKILL, "skill \"%s\" is not as it was added: %s; review %s and add it again",
         json_string(record, "name"), change->message, json_string(record, "folder"));
    return result_from_error(&err);
}

static cJSON *perform(client *c, const cJSON *record, const snapshot *s, const cJSON *input,
                      const client_call *hooks)
{
    owned(tree_source) *others = tree_source_new();
    for (const snapshot_file *file = s->files; file < s->files + s->count; file++)
        if (!text_equal(file->path, json_string(record, "entry")))
            tree_source_add_bytes(others, file->path, buffer_bytes(&file->content), 0444);

    owned(cJSON) *request = make_request(record);
    autofree char *text = json_format(input);
    client_call call = *hooks;
    call.request = request;
    call.code = entry_of(record, s);
    call.inputs = others;
    call.stdin_data = bytes_of(text);
    return client_perform(c, &call);
}

static bool take_output(cJSON *result, error *err)
{
    if (json_is_true(result, "stdout_truncated"))
        return fail(err, ERROR_SKILL, "its output is larger than the profile's limits.capture");
    if (json_get(result, "stdout_base64"))
        return fail(err, ERROR_SKILL, "its output is not UTF-8 text");
    cJSON *output = verbatim_parse(bytes_of(json_string(result, "stdout")), err);
    if (output)
        json_set(result, "output", output);
    else
        err->code = ERROR_SKILL;
    return output || fail_context(err, "its output must be one JSON value");
}

cJSON *skill_run(client *c, const cJSON *record, const cJSON *input, const client_call *hooks)
{
    error err;
    if (!json_schema_validate(json_get(record, "input"), input, "input", &err))
        return result_from_error(&err);
    scoped(snapshot) s = {0};
    if (!snapshot_take(&s, json_string(record, "folder"), &err) ||
        !snapshot_verify(&s, json_get(record, "files"), &err))
        return refuse_change(record, &err);

    owned(cJSON) *result = perform(c, record, &s, input, hooks);
    /* The one thing that the broker knows of a skill is the image that it must have. */
    if (!result_check(result, &err) && err.code == ERROR_SKILL)
        return refuse_change(record, &err);
    if (text_equal(json_string(result, "status"), "ok") && !take_output(result, &err)) {
        fail_context(&err, "skill \"%s\"", json_string(record, "name"));
        result_set_error(result, &err);
    }
    return take(result);
}
