/* Links that an earlier run could have planted in a folder that a profile lets code write to. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/internal.h"

enum { MOST_LINKS = 40 }; /* as in the kernel */

static bool is_writable(const profile *p, const char *resolved)
{
    strlist_each (listed, &p->files.write) {
        autofree char *folder = realpath(listed, NULL);
        if (folder && path_beneath(resolved, folder))
            return true;
    }
    return false;
}

static bool follows_link(const profile *p, const char *path, unsigned links_left)
{
    for (const char *slash = path; *slash; slash = strchrnul(slash + 1, '/')) {
        autofree char *prefix = xstrndup(path, (size_t)(strchrnul(slash + 1, '/') - path));
        char target[PATH_MAX] = "";
        if (readlink(prefix, target, sizeof target - 1) < 0)
            continue;
        prefix[slash - path + 1] = '\0';
        autofree char *parent = realpath(prefix, NULL);
        if (!parent || links_left == 0 || is_writable(p, parent))
            return true;
        autofree char *onward = path_join(parent, target);
        if (follows_link(p, onward, links_left - 1))
            return true;
    }
    return false;
}

bool profile_follows_writable_link(const profile *p, const char *path)
{
    return p->files.write.count > 0 && follows_link(p, path, MOST_LINKS);
}

static bool check_paths(const profile *p, const strlist *paths, error *err)
{
    strlist_each (path, paths)
        if (profile_follows_writable_link(p, path))
            return fail(err, ERROR_PROFILE,
                        "files: %s leads through a link in a folder that code may write to; list "
                        "the real folder instead",
                        path);
    return true;
}

bool profile_check_links(const profile *p, error *err)
{
    return check_paths(p, &p->files.read, err) && check_paths(p, &p->files.write, err);
}
