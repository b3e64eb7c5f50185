/* Which of the host's folders a sandbox may be given. */
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/policy.h"

/* A folder appears at the same path inside, where these are the sandbox's own. */
static const char *const sandbox_folders[] = {"/proc", "/sys", "/dev", SANDBOX_WORK, SANDBOX_HOME};

static bool overlaps(const char *a, const char *b)
{
    return path_beneath(a, b) || path_beneath(b, a);
}

/* Resolves as much of an absolute path as exists: a folder that ctrun has yet to make is guarded
 * all the same. */
static char *resolve_existing(const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *slash = strrchr(path, '/');
    if (resolved || !slash || slash == path)
        return resolved ? resolved : xstrdup(path);
    autofree char *parent = xstrndup(path, (size_t)(slash - path));
    autofree char *resolved_parent = resolve_existing(parent);
    return path_join(resolved_parent, slash + 1);
}

static bool check_place(const char *folder, const strlist *guarded, error *err)
{
    for (size_t i = 0; i < COUNT(sandbox_folders); i++)
        if (overlaps(folder, sandbox_folders[i]))
            return fail(err, ERROR_PROFILE,
                        "%s overlaps the sandbox's own %s; list another folder, or copy files in "
                        "with -f",
                        folder, sandbox_folders[i]);
    strlist_each (path, guarded) {
        autofree char *resolved = resolve_existing(path);
        if (overlaps(folder, resolved) || overlaps(folder, path))
            return fail(err, ERROR_PROFILE,
                        "%s overlaps %s, through which code could control ctrun or the engine; "
                        "list a folder apart from it",
                        folder, resolved);
    }
    return true;
}

static bool resolve_folder(strlist *out, const char *path, const strlist *guarded, error *err)
{
    if (*path != '/')
        return fail(err, ERROR_PROFILE, "%s is relative; give an absolute path", path);
    autofree char *folder = realpath(path, NULL);
    struct stat status;
    if (!folder || stat(folder, &status) < 0)
        return fail(err, ERROR_PROFILE, "cannot use %s: %m; create the folder or correct the path",
                    path);
    if (!S_ISDIR(status.st_mode))
        return fail(err, ERROR_PROFILE, "%s is not a folder; copy a single file in with -f", path);
    if (!check_place(folder, guarded, err))
        return false;
    if (!strlist_has(out, folder))
        strlist_adopt(out, take(folder));
    return true;
}

static bool resolve_list(strlist *out, const strlist *paths, const char *key,
                         const strlist *guarded, error *err)
{
    strlist_each (path, paths)
        if (!resolve_folder(out, path, guarded, err))
            return fail_context(err, "%s", key);
    return true;
}

static void swap(strlist *a, strlist *b)
{
    strlist held = *a;
    *a = *b;
    *b = held;
}

bool policy_resolve_folders(profile *p, const strlist *guarded, error *err)
{
    scoped(strlist) readable = {0};
    scoped(strlist) writable = {0};
    if (!resolve_list(&readable, &p->files.read, "files.read", guarded, err) ||
        !resolve_list(&writable, &p->files.write, "files.write", guarded, err) ||
        !profile_check_links(p, err))
        return false;

    /* A place can be mounted only once, and writing includes reading. */
    for (size_t i = readable.count; i-- > 0;)
        if (strlist_has(&writable, readable.items[i]))
            strlist_remove(&readable, i);
    swap(&p->files.read, &readable);
    swap(&p->files.write, &writable);
    return true;
}
