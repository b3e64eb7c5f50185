#include "guest/regular_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

int open_regular_file(const char *path)
{
    autoclose int fd =
        open(path_shortcut(path), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? take_fd(&fd) : -1;
}

bool read_regular_file(buffer *out, const char *path, size_t most)
{
    autoclose int fd = open_regular_file(path);
    error ignored;
    return fd >= 0 && file_read_fd(out, fd, path, most, &ignored);
}
