#include "base/query.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

#define MOST_ANSWER (16 * MIB)

cJSON *query_json(char *const *argv, error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        fail_errno(err, ERROR_IO, "cannot make a pipe");
        return NULL;
    }
    autoclose int reading = ends[0], writing = ends[1];
    process_spec spec = {.argv = argv, .fds = (int[]){-1, writing, -1}, .fd_count = 3};
    pid_t pid;
    if (!process_spawn(&pid, &spec, err))
        return NULL;
    close_fd(&writing);

    scoped(buffer) output = {0};
    bool complete = file_read_fd(&output, reading, argv[0], MOST_ANSWER, err);
    close_fd(&reading);
    process_wait(pid);
    return complete ? json_parse(buffer_bytes(&output), err) : NULL;
}
