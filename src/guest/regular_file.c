#include "guest/regular_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

bool read_regular_file(buffer *out, const char *path, size_t most)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    error ignored;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read_fd(out, fd, path, most, &ignored);
}
