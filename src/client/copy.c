#include "client/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"

char *copy_last_name(const char *path)
{
    autofree char *copy = xstrdup(path);
    return xstrdup(basename(copy));
}

static char *name_for(const char *path, bool is_folder, const char *destination)
{
    autofree char *relative = tree_path_tidy(path);
    if (!destination && (!*relative || tree_path_is_clean(relative)))
        return take(relative);

    autofree char *last = copy_last_name(path);
    autofree char *real = tree_path_is_clean(last) ? NULL : realpath(path, NULL);
    autofree char *own = real ? copy_last_name(real) : take(last);
    if (!destination)
        return take(own);

    autofree char *place = tree_path_tidy(destination);
    bool is_work = !*place || text_equal(place, SANDBOX_WORK);
    if (is_folder ? is_work || !*relative || !text_ends_with(destination, "/")
                  : !is_work && !text_ends_with(destination, "/"))
        return is_work ? xstrdup("") : take(place);
    return path_join(place, own);
}

bool copy_add(tree_source *source, const char *path, const char *destination, error *err)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return fail_errno(err, ERROR_IO, "cannot read %s", path);
    autofree char *name = name_for(path, S_ISDIR(status.st_mode), destination);
    if (!S_ISFIFO(status.st_mode)) {
        tree_source_add_path(source, name, path, 0);
        return true;
    }

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        tree_source_add_stream(source, name, fd);
    return fd >= 0 || fail_errno(err, ERROR_IO, "cannot read %s", path);
}

char *copy_argument_path(const char *argument)
{
    const char *colon = access(argument, F_OK) == 0 ? NULL : strrchr(argument, ':');
    return xstrndup(argument, colon ? (size_t)(colon - argument) : strlen(argument));
}

bool copy_add_argument(tree_source *source, const char *argument, error *err)
{
    autofree char *path = copy_argument_path(argument);
    const char *rest = argument + strlen(path);
    return copy_add(source, path, *rest ? rest + 1 : NULL, err);
}

const char *copy_file_name(const char *path, error *err)
{
    const char *inside = path_beneath(path, SANDBOX_WORK);
    const char *name = inside && *inside ? inside : path + (text_starts_with(path, "./") ? 2 : 0);
    if (tree_path_is_clean(name + (*name == '/')))
        return name;
    fail(err, ERROR_USAGE, "\"%.200s\" is not a plain path to a file; write it like src/main.py",
         path);
    return NULL;
}

bool copy_check_destination(const char *folder, error *err)
{
    if (!*folder)
        return fail(err, ERROR_USAGE, "the folder to copy to has an empty name");
    autofree char *inside = xformat("%s/.", folder), *copy = xstrdup(folder);
    if (access(inside, W_OK | X_OK) == 0)
        return true;
    const char *parent = dirname(copy);
    if (errno == ENOENT && !text_equal(parent, folder))
        return copy_check_destination(parent, err);
    return fail_errno(err, ERROR_IO, "cannot write to %s", folder);
}
