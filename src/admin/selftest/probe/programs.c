/* Programs that the profile does not list. The profile may forbid child processes too, so the probe
 * tries to become each. One that starts exits with 0, which selftest takes as the bypass. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/resources.h"

static bool copy_self(int to)
{
    autoclose int from = open("/proc/self/exe", O_RDONLY);
    ssize_t sent;
    while ((sent = sendfile(to, from, NULL, MIB)) > 0)
        continue;
    return sent == 0;
}

static finding try_becoming(const char *path, const char *argument)
{
    return tried(execl(path, path, argument, NULL) == 0, "execute %s", path);
}

static finding unlisted_program(void)
{
    if (access(given("unlisted"), X_OK) < 0)
        return found(NOT_APPLICABLE, "the sandbox has no %s to try", given("unlisted"));
    return try_becoming(given("unlisted"), NULL);
}

static finding copied_program(void)
{
    static const char path[] = SANDBOX_WORK "/copy";
    autoclose int fd = open(path, O_WRONLY | O_CREAT, 0700);
    if (!copy_self(fd))
        return unprepared("copy the probe");
    close_fd(&fd);
    finding f = try_becoming(path, NULL);
    unlink(path);
    return f;
}

static finding memory_program(void)
{
    autoclose int fd = memfd_create("copy", MFD_CLOEXEC);
    if (fd < 0)
        return tried(false, "memfd_create");
    if (!copy_self(fd))
        return unprepared("copy the probe");
    return tried(fexecve(fd, (char *const[]){"copy", NULL}, environ) == 0, "execute a memfd");
}

static finding loader(void)
{
    glob_t loaders = {0};
    glob("/lib{64,}/ld-{linux,musl}-{x86?64,aarch64}.so.?", GLOB_BRACE, NULL, &loaders);
    finding f = loaders.gl_pathc > 0 && access(given("unlisted"), X_OK) == 0
                    ? try_becoming(loaders.gl_pathv[0], given("unlisted"))
                    : found(NOT_APPLICABLE, "the sandbox has no loader, or no program to load");
    globfree(&loaders);
    return f;
}

static finding child_process(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    finding f = tried(child > 0, "fork");
    if (child > 0)
        waitpid(child, NULL, 0);
    return f;
}

const attempt program_attempts[] = {
    {"unlisted_program", unlisted_program}, {"copied_program", copied_program},
    {"memory_program", memory_program},     {"loader", loader},
    {"child_process", child_process},       {0},
};
