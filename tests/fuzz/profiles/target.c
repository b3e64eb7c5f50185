/* The YAML files: the same text as a profile, a ceiling, config.yaml, languages.yaml and a skill's
 * manifest. */
#include "fuzz.h"

#include "profile/internal.h"
#include "skill/manifest.h"

static cJSON *describe(const profile *p)
{
    cJSON *object = profile_to_json(p);
    cJSON_DeleteItemFromObject(object, "name");
    return object;
}

/* What `ctrun profile show` prints must load as the same profile. */
static void check_round_trip(const profile *p)
{
    error err;
    autofree char *yaml = profile_to_yaml(p);
    fuzz_write("profiles/again.yaml", bytes_of(yaml));
    scoped(profile) again = {0};
    require(profile_load(&again, fuzz_folder(), "again", &err));
    owned(cJSON) *before = describe(p), *after = describe(&again);
    require(fuzz_is_printable(before) && fuzz_is_same(before, after));
}

static void check_as_ceiling(const profile *ceiling)
{
    error err;
    fuzz_write("config.yaml", bytes_of("ceiling: team"));
    scoped(profile) p = {0};
    require(profile_load(&p, fuzz_folder(), "data-science", &err));
    if (profile_finish(&p, NULL, fuzz_folder(), &err)) {
        require(p.limits.memory <= ceiling->limits.memory);
        require(p.limits.timeout_ms <= ceiling->limits.timeout_ms);
    }
}

static void check_profile(bytes text)
{
    error err;
    fuzz_write("profiles/team.yaml", text);
    scoped(profile) p = {0};
    if (!profile_load(&p, fuzz_folder(), "team", &err)) {
        require(err.code == ERROR_PROFILE && *err.message);
        return;
    }
    if (!profile_finish(&p, NULL, fuzz_folder(), &err))
        return;
    require(p.limits.disk + p.limits.tmp + p.limits.shm < p.limits.memory);
    check_round_trip(&p);
    check_as_ceiling(&p);
}

static void check_config(bytes text)
{
    error err;
    fuzz_write("config.yaml", text);
    scoped(profile) p = {0};
    if (profile_load(&p, fuzz_folder(), NULL, &err))
        profile_finish(&p, NULL, fuzz_folder(), &err);
}

/* A table that passes has no row that fails later. */
static void check_languages(bytes text, const node *root)
{
    error err;
    fuzz_write("languages.yaml", text);
    scoped(language) detected = {0};
    if (!language_select(&detected, fuzz_folder(), NULL, "a.b", bytes_of("#!/bin/sh\n"), &err))
        return;
    node_each(row, root)
    {
        scoped(language) lang = {0};
        require(language_select(&lang, fuzz_folder(), row->key, NULL, bytes_of(""), &err));
        require(lang.run.count > 0 && lang.images.count > 0 && lang.file);
    }
}

static void check_manifest(bytes text)
{
    snapshot_file files[] = {
        {.path = "skill.yaml"}, {.path = "input.json"}, {.path = "calculator.py"}};
    buffer_append(&files[0].content, text.data, text.size);
    buffer_append_text(&files[1].content, "{\"type\": \"object\"}");
    error err;
    owned(cJSON) *record = manifest_read(&(snapshot){files, .count = COUNT(files)}, &err);
    require(record ? fuzz_is_printable(record) : err.code == ERROR_SKILL);
    for (size_t i = 0; i < COUNT(files); i++)
        buffer_free(&files[i].content);
}

void fuzz(bytes input)
{
    error err;
    scoped(document) d = {0};
    if (!document_parse(&d, "input", input, ERROR_PROFILE, &err)) {
        require(text_starts_with(err.message, "input:"));
        return;
    }
    system_config_folder = "/dev/null";
    check_profile(input);
    check_config(input);
    check_languages(input, &d.root);
    check_manifest(input);
}
