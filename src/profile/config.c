/* config.yaml, of which the machine and the user may each have one. */
#include <string.h>

#include "base/text.h"
#include "profile/internal.h"

enum { LONGEST_WAIT_MS = 24 * 60 * 60 * 1000 };

const char *system_config_folder = "/etc/ctrun";

static bool check_container_backend(const char *name, error *err)
{
    return text_equal(name, backend_names[BACKEND_DOCKER]) ||
           text_equal(name, backend_names[BACKEND_KUBERNETES]) ||
           fail(err, ERROR_USAGE, "\"%.60s\" runs no containers; write docker or kubernetes", name);
}

#define KEY(member, type) .key = #member, .kind = (type), .offset = offsetof(config, member)
static const field config_fields[] = {
    {KEY(default_profile, FIELD_TEXT)},
    {KEY(ceiling, FIELD_TEXT)},
    {KEY(images, FIELD_LIST)},
    {KEY(backend, FIELD_TEXT), .check = check_container_backend},
    {KEY(registry, FIELD_TEXT), .check = check_image},
    {KEY(capacity.calls, FIELD_COUNT), .least = 1, .most = 2048},
    {KEY(capacity.memory, FIELD_SIZE), .least = 16 * MIB, .most = MIB * GIB},
    {KEY(capacity.queue, FIELD_COUNT), .least = 1, .most = 4096},
    {"capacity.wait", FIELD_DURATION, offsetof(config, capacity.wait_ms), .least = 1,
     .most = LONGEST_WAIT_MS},
    {0},
};
static const schema config_schema = {config_fields, sizeof(config), NULL};

bool config_load(config *out, const char *folder, error *err)
{
    if (!document_find(&out->path, folder, "config", ERROR_PROFILE, err))
        return false;
    if (!out->path)
        return true;

    scoped(document) d = {0};
    if (!document_read(&d, out->path, ERROR_PROFILE, err))
        return false;
    binding from = {&d, AUTHOR_USER, &out->origins};
    if (d.root.kind != NODE_EMPTY && !schema_bind(out, &config_schema, &d.root, &from, err))
        return false;
    if (out->ceiling || !node_get(&d.root, "images"))
        return true;
    fail(err, ERROR_PROFILE, "images holds only under a ceiling; add one, or remove images");
    return document_blame(&d, node_get(&d.root, "images"), err);
}

void config_free(config *c)
{
    schema_free(c, &config_schema);
    origins_free(&c->origins);
    free(take(c->path));
}

/* Names are looked for beside the configuration, so no file of a user's can stand in for a profile
 * that the machine's configuration names. */
bool config_load_profile(profile *out, const config *c, char *const *reference, error *err)
{
    autofree char *folder = xstrndup(c->path, (size_t)(basename(c->path) - c->path - 1));
    if (profile_load_from(out, folder, *reference, c->path, err))
        return true;

    size_t row = 0;
    while (field_in(c, &config_fields[row]) != reference)
        row++;
    return fail_context(err, "%s: %s", c->origins.of[row].place, config_fields[row].key);
}
