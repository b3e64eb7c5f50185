#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

#define DRAFT_MARK ".draft-"

bool file_read_fd(buffer *out, int fd, const char *name, size_t most, error *err)
{
    for (size_t start = out->size; out->size - start <= most;) {
        ssize_t got = buffer_read(out, fd, 16 * KIB);
        if (got == 0)
            return true;
        if (got < 0 && errno != EAGAIN)
            return fail_errno(err, ERROR_IO, "cannot read %s", name);
        if (got < 0)
            poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
    }
    return fail(err, ERROR_TOO_LARGE, "%s is larger than the limit of %s", name,
                format_size(most).text);
}

bool file_read(buffer *out, const char *path, size_t most, error *err)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_errno(err, ERROR_IO, "cannot read %s", path);
    return file_read_fd(out, fd, path, most, err);
}

bool file_write_all(int fd, bytes data)
{
    while (data.size > 0) {
        ssize_t written = write(fd, data.data, data.size);
        if (written >= 0)
            data = (bytes){data.data + written, data.size - (size_t)written};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* How many bytes at the start of `data` are whole pages that are all zeros, or else are not. */
static size_t span_pages(bytes data, bool zeros)
{
    static const char zero_page[4096];
    size_t size = 0;
    while (size < data.size) {
        size_t page = MIN(data.size - size, sizeof zero_page);
        if ((memcmp(data.data + size, zero_page, page) == 0) != zeros)
            break;
        size += page;
    }
    return size;
}

bool file_write_sparse(int fd, bytes data)
{
    for (bool zeros = false; data.size > 0; zeros = !zeros) {
        bytes span = {data.data, span_pages(data, zeros)};
        if (!(zeros ? lseek(fd, (off_t)span.size, SEEK_CUR) >= 0 : file_write_all(fd, span)))
            return false;
        data = (bytes){data.data + span.size, data.size - span.size};
    }
    return true;
}

bool file_end_sparse(int fd)
{
    off_t end = lseek(fd, 0, SEEK_CUR);
    return end >= 0 && ftruncate(fd, end) == 0;
}

bool file_draft_open(file_draft *out, const char *path, error *err)
{
    autofree char *temporary = xformat("%s" DRAFT_MARK "XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, ERROR_IO, "cannot write %s", path);
    *out = (file_draft){fd, xstrdup(path), take(temporary)};
    return true;
}

bool file_draft_commit(file_draft *draft, error *err)
{
    if (fsync(draft->fd) < 0 || rename(draft->temporary, draft->path) < 0)
        return fail_errno(err, ERROR_IO, "cannot write %s", draft->path);

    autofree char *renamed = take(draft->temporary);
    autoclose int folder = open(dirname(renamed), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 || fsync(folder) == 0 ||
           fail_errno(err, ERROR_IO, "cannot write %s", draft->path);
}

void file_draft_free(file_draft *draft)
{
    if (draft->path)
        close(draft->fd);
    if (draft->temporary)
        unlink(draft->temporary);
    free(draft->path);
    free(draft->temporary);
    *draft = (file_draft){0};
}

void file_drafts_discard(int folder)
{
    scoped(strlist) names = {0};
    folder_list(&names, folder, ".");
    strlist_each (name, &names)
        if (strstr(name, DRAFT_MARK))
            unlinkat(folder, name, 0);
}

bool file_replace(const char *path, bytes content, error *err)
{
    scoped(file_draft) draft = {0};
    if (!file_draft_open(&draft, path, err))
        return false;
    if (!file_write_all(draft.fd, content))
        return fail_errno(err, ERROR_IO, "cannot write %s", path);
    return file_draft_commit(&draft, err);
}

int file_open_spool(const char *folder)
{
    autofree char *path = path_join(folder, "spool-XXXXXX");
    autoclose int fd = mkostemp(path, O_CLOEXEC);
    return fd >= 0 && unlink(path) == 0 ? take_fd(&fd) : -1;
}

bool folder_make(const char *path, mode_t mode, error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT) {
        autofree char *copy = xstrdup(path);
        const char *parent = dirname(copy);
        if (!text_equal(parent, path) && !folder_make(parent, mode, err))
            return false;
        if (mkdir(path, mode) == 0 || errno == EEXIST)
            return true;
    }
    return fail_errno(err, ERROR_IO, "cannot create the folder %s", path);
}

bool folder_list(strlist *out, int parent, const char *path)
{
    autoclose int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    take_fd(&fd);

    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder)); errno = 0)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strlist_add(out, entry->d_name);
    bool complete = errno == 0;
    closedir(folder);
    return complete;
}

static bool remove_tree(int parent, const char *path, unsigned depth_left)
{
    if (unlinkat(parent, path, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR || depth_left == 0 || fchmodat(parent, path, 0700, 0) < 0)
        return false;

    autoclose int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped(strlist) names = {0};
    if (fd < 0 || !folder_list(&names, fd, "."))
        return false;
    strlist_each (name, &names)
        if (!remove_tree(fd, name, depth_left - 1))
            return false;
    return unlinkat(parent, path, AT_REMOVEDIR) == 0;
}

bool folder_remove(int parent, const char *path)
{
    return remove_tree(parent, path, 512);
}

char *path_join(const char *folder, const char *path)
{
    if (*path == '/' || !*folder)
        return xstrdup(path);
    return xformat("%s%s%s", folder, !*path || text_ends_with(folder, "/") ? "" : "/", path);
}

char *path_absolute(const char *path)
{
    autofree char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    return path_join(here ? here : "/", path);
}

const char *path_beneath(const char *path, const char *folder)
{
    size_t size = text_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, size) != 0 || (path[size] != '/' && path[size] != '\0'))
        return NULL;
    return path + size + (path[size] == '/');
}

static const char *settled_folder;

void folder_settle_in(const char *folder)
{
    settled_folder = chdir(folder) == 0 ? folder : NULL;
}

const char *path_shortcut(const char *path)
{
    const char *rest = settled_folder ? path_beneath(path, settled_folder) : NULL;
    /* One that is too long for the kernel stays so, as it is for all who do not come this way. */
    return rest && *rest && *rest != '/' && strlen(path) < PATH_MAX ? rest : path;
}

bool fd_set_nonblocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0;
}
