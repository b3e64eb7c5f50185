/* Finding profiles, and reading each on top of the one that it extends. */
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/spelling.h"
#include "base/text.h"
#include "profile/internal.h"

#define DEFAULT_PROFILE "code-exec"
enum { MOST_ANCESTORS = 16 };

extern const embedded_file shipped_profiles[];
static document *shipped;

typedef struct {
    profile *profile;
    const char *config_folder; /* or NULL */
    strlist chain;             /* the files being read, resolved; each extends the next */
} loader;

static void loader_free(loader *l)
{
    strlist_free(&l->chain);
}

static void parse_shipped(void)
{
    shipped = document_parse_embedded(shipped_profiles, ERROR_PROFILE);
}

static const document *find_shipped(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_shipped);
    for (const document *d = shipped; d->name; d++)
        if (text_starts_with(d->name, name) && text_equal(d->name + strlen(name), ".yaml"))
            return d;
    return NULL;
}

static bool has_extension(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot && document_is_extension(dot);
}

static char *name_of(const char *path)
{
    const char *file = basename(path);
    return has_extension(file) ? xstrndup(file, (size_t)(strrchr(file, '.') - file))
                               : xstrdup(file);
}

void profile_names(strlist *out, const char *config_folder)
{
    scoped(strlist) files = {0};
    const char *folders[] = {config_folder, system_config_folder};
    for (size_t i = !config_folder; i < COUNT(folders); i++) {
        autofree char *folder = path_join(folders[i], "profiles");
        folder_list(&files, AT_FDCWD, folder);
    }
    for (const embedded_file *file = shipped_profiles; file->name; file++)
        strlist_add(&files, file->name);

    strlist_each (file, &files) {
        autofree char *name = name_of(file);
        if (*file != '.' && has_extension(file) && !strlist_has(out, name))
            strlist_add(out, name);
    }
    strlist_sort(out);
}

static bool bind_layer(profile *p, const document *d, author by, error *err)
{
    free(take(p->description));
    bool bound = schema_bind(p, &profile_schema, &d->root, &(binding){d, by, &p->origins}, err);
    free(take(p->extends));
    return bound;
}

/* What ships builds on what ships, whatever files a user has under the same names. */
static bool load_shipped(profile *p, const document *d, error *err)
{
    const document *base = find_shipped(DEFAULT_PROFILE);
    if (d == base)
        return bind_layer(p, d, AUTHOR_DEFAULT, err);
    const node *parent = node_get(&d->root, "extends");
    return load_shipped(p, parent ? find_shipped(parent->text) : base, err) &&
           bind_layer(p, d, AUTHOR_SHIPPED, err);
}

bool profile_load_defaults(profile *out, error *err)
{
    return load_shipped(out, find_shipped(DEFAULT_PROFILE), err);
}

/* A file that extends its own name means the next profile of that name. */
static bool find_file(char **path_out, const loader *l, const char *name, error *err)
{
    const char *folders[] = {l->config_folder, system_config_folder};
    for (size_t i = !l->config_folder; i < COUNT(folders) && !*path_out; i++) {
        autofree char *folder = path_join(folders[i], "profiles");
        if (!document_find_exactly(path_out, folder, name, ERROR_PROFILE, err))
            return false;
        autofree char *resolved = *path_out && l->chain.count ? realpath(*path_out, NULL) : NULL;
        if (resolved && text_equal(resolved, l->chain.items[l->chain.count - 1]))
            free(take(*path_out));
    }
    return true;
}

/* Sets `*path_out` to the file that `reference` stands for, or leaves it NULL for a shipped one. */
static bool locate(char **path_out, const loader *l, const char *reference, const char *from,
                   error *err)
{
    if (paths_is_profile_file(reference)) {
        if (*reference != '/' && !from)
            return fail(err, ERROR_PROFILE, "the profile %s needs an absolute path", reference);
        autofree char *folder = from ? xstrndup(from, (size_t)(basename(from) - from - 1)) : NULL;
        *path_out = path_join(folder, reference);
        return true;
    }
    if (!find_file(path_out, l, reference, err))
        return false;
    if (*path_out || find_shipped(reference))
        return true;

    scoped(strlist) names = {0};
    profile_names(&names, l->config_folder);
    if (strlist_has(&names, reference) && l->chain.count)
        return fail(err, ERROR_PROFILE, "a profile cannot extend itself; name another");
    fail(err, ERROR_PROFILE, "unknown profile \"%.60s\"", reference);
    return fail_suggesting(err, reference, &names);
}

/* Reads a file, and adds it to the chain. */
static bool open_layer(document *out, loader *l, const char *path, error *err)
{
    if (!document_read(out, path, ERROR_PROFILE, err))
        return false;
    autofree char *resolved = realpath(path, NULL);
    if (resolved && strlist_has(&l->chain, resolved))
        return fail(err, ERROR_PROFILE, "this leads back to %s; break the circle", path);
    if (l->chain.count == MOST_ANCESTORS)
        return fail(err, ERROR_PROFILE, "more than %d profiles extend one another; merge some",
                    MOST_ANCESTORS);
    strlist_add(&l->chain, resolved ? resolved : path);
    return true;
}

static bool load_file(loader *l, const document *d, error *err);

static bool load_parent(loader *l, const document *d, error *err)
{
    /* An `extends` that is no text is refused when `d` itself is bound. */
    const node *extends = node_get(&d->root, "extends");
    if (!extends || extends->kind != NODE_TEXT)
        return load_shipped(l->profile, find_shipped(DEFAULT_PROFILE), err);

    autofree char *path = NULL;
    scoped(document) parent = {0};
    if (!locate(&path, l, extends->text, d->name, err) ||
        (path && !open_layer(&parent, l, path, err))) {
        fail_context(err, "extends");
        return document_blame(d, extends, err);
    }
    return path ? load_file(l, &parent, err)
                : load_shipped(l->profile, find_shipped(extends->text), err);
}

static bool load_file(loader *l, const document *d, error *err)
{
    return load_parent(l, d, err) && bind_layer(l->profile, d, AUTHOR_USER, err);
}

bool profile_load_from(profile *out, const char *config_folder, const char *reference,
                       const char *from, error *err)
{
    *out = (profile){0};
    scoped(profile) p = {.name = name_of(reference)};
    scoped(loader) l = {.profile = &p, .config_folder = config_folder};
    scoped(document) d = {0};
    if (!locate(&p.path, &l, reference, from, err))
        return false;
    p.reference = paths_is_profile_file(reference) ? realpath(p.path, NULL) : xstrdup(reference);

    bool loaded = p.path ? open_layer(&d, &l, p.path, err) && load_file(&l, &d, err)
                         : load_shipped(&p, find_shipped(reference), err);
    if (!loaded || !profile_settle(&p, err))
        return false;
    *out = p;
    p = (profile){0};
    return true;
}

/* For each setting, the user's configuration goes before the machine's. */
#define CONFIGURED(member) (user.member ? &user : &machine)

bool profile_load(profile *out, const char *config_folder, const char *reference, error *err)
{
    *out = (profile){0};
    scoped(config) user = {0}, machine = {0};
    if ((config_folder && !config_load(&user, config_folder, err)) ||
        !config_load(&machine, system_config_folder, err))
        return false;

    const config *c = CONFIGURED(default_profile);
    if (!reference && c->default_profile
            ? !config_load_profile(out, c, &c->default_profile, err)
            : !profile_load_from(out, config_folder, reference ? reference : DEFAULT_PROFILE, NULL,
                                 err))
        return false;

    out->registry = xstrdup(CONFIGURED(registry)->registry);
    out->capacity = (capacity){
        .calls = CONFIGURED(capacity.calls)->capacity.calls,
        .memory = CONFIGURED(capacity.memory)->capacity.memory,
        .queue = CONFIGURED(capacity.queue)->capacity.queue,
        .wait_ms = CONFIGURED(capacity.wait_ms)->capacity.wait_ms,
    };
    if (text_equal(CONFIGURED(backend)->backend, backend_names[BACKEND_KUBERNETES]))
        out->container_backend = BACKEND_KUBERNETES;
    if (profile_settle(out, err))
        return true;
    profile_free(out);
    return false;
}
