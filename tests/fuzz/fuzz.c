#include "fuzz.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);

static char *folder;

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    signal(SIGPIPE, SIG_IGN);
    fuzz((bytes){data, size});
    autofree char *used = take(folder);
    require(!used || folder_remove(AT_FDCWD, used));
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bytes fuzz_part(bytes *rest)
{
    static const char mark[] = "\n====\n";
    const char *found = memmem(rest->data, rest->size, mark, strlen(mark));
    bytes part = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    size_t used = part.size + (found ? strlen(mark) : 0);
    *rest = (bytes){rest->data + used, rest->size - used};
    return part;
}

const char *fuzz_folder(void)
{
    if (!folder) {
        folder = xstrdup("/dev/shm/ctrun-fuzz-XXXXXX");
        require(mkdtemp(folder));
    }
    return folder;
}

void fuzz_write(const char *name, bytes content)
{
    error err;
    autofree char *path = path_join(fuzz_folder(), name), *copy = xstrdup(path);
    require(folder_make(dirname(copy), 0700, &err));
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    require(fd >= 0 && file_write_all(fd, content));
}

int fuzz_open(bytes content)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    require(fd >= 0 && file_write_all(fd, content) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

bool fuzz_is_printable(const cJSON *value)
{
    error err;
    autofree char *text = json_format(value);
    owned(cJSON) *read = json_parse(bytes_of(text), &err);
    return read && text_is_plain(bytes_of(text));
}

bool fuzz_is_same(const cJSON *a, const cJSON *b)
{
    autofree char *first = json_format(a), *second = json_format(b);
    return text_equal(first, second);
}
