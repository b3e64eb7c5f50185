#include "guest/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "guest/regular_file.h"

/* A source that a call created has this bit, which means nothing on a file and which no file that
 * was copied in can have. Another call must not rely on such a file, since it is about to go. */
#define BORROWED S_ISVTX

static bool create(const char *path, bytes code)
{
    autoclose int fd =
        open(path_shortcut(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644 | BORROWED);
    if (fd < 0)
        return false;
    if (file_write_all(fd, code))
        return true;
    int problem = errno;
    unlink(path);
    errno = problem;
    return false;
}

static bool is_borrowed(const char *path)
{
    struct stat status;
    return lstat(path_shortcut(path), &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_mode & BORROWED);
}

static bool holds(const char *path, bytes code)
{
    scoped(buffer) content = {0};
    return read_regular_file(&content, path, code.size) &&
           bytes_equal(buffer_bytes(&content), code);
}

/* "a/main.py" becomes "a/main_7.py". */
static char *with_serial(const char *path, uint32_t serial)
{
    const char *dot = strrchr(strrchr(path, '/'), '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return xformat("%.*s_%u%s", stem, path, serial, path + stem);
}

bool source_place(source *out, const char *folder, const char *name, bytes code, uint32_t serial,
                  error *err)
{
    /* A session whose /work is full must still be able to run the code that makes room. */
    scoped(strlist) places = {0};
    strlist_adopt(&places, path_join(folder, name));
    strlist_adopt(&places, with_serial(places.items[0], serial));
    strlist_adopt(&places, path_join("/tmp", basename(places.items[1])));

    strlist_each (path, &places) {
        if (create(path, code))
            out->created = xstrdup(path);
        else if (errno != EEXIST || is_borrowed(path) || !holds(path, code))
            continue;
        out->code = code;
        const char *relative = path_beneath(path, folder);
        out->argument = !relative          ? xstrdup(path)
                        : *relative == '-' ? path_join(".", relative)
                                           : xstrdup(relative);
        return true;
    }
    return fail_errno(err, ERROR_IO, "cannot write %s in the sandbox", name);
}

bool source_is_intact(const source *s)
{
    return s->created && is_borrowed(s->created) && holds(s->created, s->code);
}

void source_remove(source *s)
{
    /* The program may have written a file of its own under that name. */
    if (source_is_intact(s))
        unlink(path_shortcut(s->created));
    else if (s->created && is_borrowed(s->created))
        chmod(s->created, 0644);
    free(take(s->created));
    free(take(s->argument));
}
