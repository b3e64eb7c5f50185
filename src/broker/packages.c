#include "broker/packages.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/file.h"
#include "broker/packages_install.h"
#include "packages/cache.h"

#define MOST_CACHED (20 * GIB)
enum { CACHE_KEEP_SECONDS = 30 * 24 * 60 * 60 };

/* The questions go out together, so that all of them cost one round trip. */
static void fetch_variables(void *context, strlist *out, const strlist *names)
{
    caller *c = context;
    strlist_each (name, names) {
        owned(cJSON) *question = cJSON_CreateObject();
        json_set_text(question, "variable", name);
        autofree char *text = json_format(question);
        caller_send(c, FRAME_ASK, bytes_of(text));
    }

    error ignored;
    frame f;
    c->hung_up |= !caller_drain(c, &ignored);
    for (size_t i = 0; i < names->count && caller_await(c, &f, &ignored); i++) {
        owned(cJSON) *answer = json_parse(f.payload, &ignored);
        const char *value = json_string(answer, "value");
        if (value && *value)
            strlist_set(out, names->items[i], value);
    }
}

/* Everything that decides what an installation comes to. */
static cJSON *describe(const plan *p, const index_settings *index)
{
    /* Some indexes take a token in the path of the URL. */
    autofree char *sources = strlist_join(&index->sources, "\n");
    cJSON *about = cJSON_CreateObject();
    json_set_text(about, "manager", p->manager->name);
    json_set_strings(about, "packages", &p->packages);
    json_set_text(about, "image_id", p->spec.confinement.image_id);
    json_set_strings(about, "hosts", &index->hosts);
    json_set_text(about, "sources", sha256_of(bytes_of(sources)).hex);
    json_set_bool(about, "build", p->profile.packages.build);
    json_set_text(about, "installer", sha256_of(package_manager_script(p->manager)).hex);
    return about;
}

static bool fill(cache_entry *entry, installation *job, cJSON *about, error *err)
{
    caller *c = job->caller;
    autoclose int lock = cache_entry_lock(entry, &c->progress, err);
    if (lock < 0 || cache_entry_find(entry))
        return lock >= 0;

    json_set_text(about, "image", job->plan->spec.confinement.image);
    if (!cache_entry_prepare(entry, about, err) || !packages_install(job, entry->archive, err)) {
        folder_remove(AT_FDCWD, entry->folder);
        return false;
    }
    cJSON_Delete(cache_prune(c->broker->state_folder, CACHE_KEEP_SECONDS, MOST_CACHED));
    return cache_entry_find(entry) || fail_errno(err, ERROR_IO, "cannot read %s", entry->archive);
}

bool packages_provide(plan *p, caller *c, error *err)
{
    scoped(index_settings) index = {0};
    if (!index_settings_read(&index, p->manager->dialect, &(environment){fetch_variables, c}, err))
        return false;
    /* With answers missing, the settings would name the wrong index. */
    if (c->hung_up || c->broker->stopping)
        return caller_fail_cancelled(c, err);

    owned(cJSON) *about = describe(p, &index);
    scoped(cache_entry) entry;
    cache_entry_init(&entry, c->broker->state_folder, about);
    if (!cache_entry_find(&entry) && !fill(&entry, &(installation){c, p, &index}, about, err))
        return false;

    layer *files = &p->spec.confinement.layer;
    files->id = take(entry.id);
    files->archive = take(entry.archive);
    return true;
}
