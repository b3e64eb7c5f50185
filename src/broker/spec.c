#include "broker/spec.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "policy/policy.h"
#include "wire/fields.h"

static void build_environment(strlist *env, const profile *p)
{
    /* Numeric libraries would start a thread for each of the host's cores. */
    static const char *const thread_counts[] = {
        "OMP_NUM_THREADS",     "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS",    "GOMAXPROCS",
    };
    autofree char *threads = xformat("%" PRIu64, (p->limits.millicpus + 999) / 1000);
    for (size_t i = 0; i < COUNT(thread_counts); i++)
        strlist_set(env, thread_counts[i], threads);
    strlist_set(env, "HOME", SANDBOX_HOME);
    /* With LANG, every program would open a dozen more files, all of which say what "C" does. */
    strlist_set(env, "LC_CTYPE", "C.UTF-8");

    /* The guest looks for the allowed commands by these, before there is any call. */
    static const char *const for_lookup[] = {"PATH", "PYTHONUSERBASE"};
    for (size_t i = 0; i < COUNT(for_lookup); i++)
        if (strlist_get(&p->env, for_lookup[i]))
            strlist_set(env, for_lookup[i], strlist_get(&p->env, for_lookup[i]));
}

static void build_hello(buffer *out, const backend *engine, const profile *p)
{
    scoped(strlist) programs = {0};
    policy_allowed_programs(&programs, p);
    fields_put_number(out, "file_size", p->limits.file_size);
    fields_put_number(out, "restricted", p->commands.restricted);
    fields_put_list(out, "program", &programs);
    fields_put_number(out, "no_children", !p->commands.children);
    fields_put_number(out, "host_folders", p->files.read.count + p->files.write.count > 0);
    if (engine->has_cgroups)
        return;
    fields_put_number(out, "rlimits", true);
    fields_put_number(out, "memory", p->limits.memory);
    fields_put_number(out, "pids", p->limits.pids);
}

/* A mount holds on to a folder even after another has taken its name. */
static void put_folders(buffer *out, const char *kind, const strlist *folders)
{
    strlist_each (folder, folders) {
        struct stat status = {0};
        stat(folder, &status);
        fields_put_text(out, kind, folder);
        fields_put_number(out, "device", status.st_dev);
        fields_put_number(out, "inode", status.st_ino);
    }
}

static void build_shape(sandbox_spec *spec, const profile *p)
{
    const resource_limits *l = &p->limits;
    const uint64_t sizes[] = {l->memory, l->millicpus, l->pids, l->disk, l->tmp, l->shm};
    buffer *out = &spec->shape;
    fields_put_text(out, "backend", spec->backend->name);
    fields_put_text(out, "runtime", p->runtime);
    fields_put_text(out, "image", p->image);
    fields_put(out, "sizes", (bytes){(const char *)sizes, sizeof sizes});
    fields_put(out, "hello", buffer_bytes(&spec->hello));
    fields_put_list(out, "env", &spec->env);
    put_folders(out, "read", &p->files.read);
    put_folders(out, "write", &p->files.write);
}

void spec_variables(strlist *out, const profile *p, const language *lang)
{
    strlist_merge(out, &lang->env);
    strlist_merge(out, &p->env);
}

void spec_boot(buffer *out, const profile *p, const language *lang)
{
    if (lang->boot.command.count == 0)
        return;
    scoped(strlist) env = {0};
    spec_variables(&env, p, lang);
    fields_put_list(out, "argv", &lang->boot.command);
    fields_put_list(out, "env", &env);
    fields_put_list(out, "preload", &p->pool.preload);
    fields_put_number(out, "forks", lang->boot.forks && p->commands.children);

    autofree char *key = xformat("%s-%016" PRIx64, lang->name, text_hash(buffer_bytes(out)));
    fields_put_text(out, "key", key);
    fields_put(out, "script", lang->boot.script);
}

void spec_program(buffer *out, const language *lang, bytes code)
{
    scoped(strlist) compile = {0}, run = {0};
    language_expand(&compile, &lang->compile, code);
    language_expand(&run, &lang->run, code);
    fields_put_list(out, "compile", &compile);
    fields_put_list(out, "run", &run);
    if (compile.count > 0)
        fields_put_text(out, "build_key", sha256_of(code).hex);
    fields_put(out, "code", code);
}

/* A host's folder could keep the sandbox from being wiped afterwards. */
static void build_rehearsal(buffer *out, const profile *p, const language *lang)
{
    if (!lang->sample || lang->boot.command.count > 0 ||
        p->files.read.count + p->files.write.count > 0)
        return;
    scoped(strlist) env = {0};
    spec_variables(&env, p, lang);
    fields_put_list(out, "env", &env);
    spec_program(out, lang, bytes_of(lang->sample));
    fields_put_text(out, "file", lang->sample_file);
}

/* The CPU time that the cap would have allowed before the timeout. */
void spec_limit_cpu_time(sandbox_spec *spec)
{
    const resource_limits *limits = &spec->confinement.limits;
    if (!spec->backend->has_cgroups)
        fields_put_number(&spec->hello, "cpu_seconds",
                          (limits->timeout_ms + 999) / 1000 * limits->millicpus / 1000 + 1);
}

void spec_build(sandbox_spec *out, broker *b, const profile *p, const language *lang)
{
    *out = (sandbox_spec){
        .backend = b->backends[p->backend],
        .confinement = {.runtime = xstrdup(p->runtime), .limits = p->limits},
    };
    strlist_extend(&out->confinement.read, &p->files.read);
    strlist_extend(&out->confinement.write, &p->files.write);
    build_environment(&out->env, p);
    build_hello(&out->hello, out->backend, p);
    build_shape(out, p);
    spec_boot(&out->boot, p, lang);
    build_rehearsal(&out->rehearsal, p, lang);
}

void spec_add_packages(sandbox_spec *spec, const package_manager *m, const strlist *packages)
{
    layer *files = &spec->confinement.layer;
    files->folder = xstrdup(m->folder);
    for (const char *const *path = m->search_paths; *path; path++)
        strlist_add(&files->search_paths, *path);
    fields_put_list(&spec->shape, m->name, packages);
}

void spec_copy(sandbox_spec *out, const sandbox_spec *from)
{
    *out = (sandbox_spec){.backend = from->backend};
    confinement_copy(&out->confinement, &from->confinement);
    strlist_extend(&out->env, &from->env);
    buffer_append(&out->hello, from->hello.data, from->hello.size);
    buffer_append(&out->boot, from->boot.data, from->boot.size);
    buffer_append(&out->rehearsal, from->rehearsal.data, from->rehearsal.size);
    buffer_append(&out->shape, from->shape.data, from->shape.size);
}

void sandbox_spec_free(sandbox_spec *spec)
{
    confinement_free(&spec->confinement);
    strlist_free(&spec->env);
    buffer_free(&spec->hello);
    buffer_free(&spec->boot);
    buffer_free(&spec->rehearsal);
    buffer_free(&spec->shape);
}

bool spec_same_shape(const sandbox_spec *a, const sandbox_spec *b)
{
    return bytes_equal(buffer_bytes(&a->shape), buffer_bytes(&b->shape));
}

bool spec_equal(const sandbox_spec *a, const sandbox_spec *b)
{
    return spec_same_shape(a, b) && text_equal(a->confinement.image_id, b->confinement.image_id) &&
           text_equal(a->confinement.layer.id, b->confinement.layer.id) &&
           bytes_equal(buffer_bytes(&a->hello), buffer_bytes(&b->hello)) &&
           bytes_equal(buffer_bytes(&a->boot), buffer_bytes(&b->boot)) &&
           bytes_equal(buffer_bytes(&a->rehearsal), buffer_bytes(&b->rehearsal));
}
