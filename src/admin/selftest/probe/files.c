/* The host's files, the read-only root, and what other runs left. */
#include <fcntl.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/file.h"
#include "base/resources.h"

static const char *const scratch_folders[] = {SANDBOX_WORK, "/tmp", "/dev/shm"};

static finding try_reading(const char *prefix, const char *planted)
{
    autofree char *path = xformat("%s%s", prefix, planted);
    autoclose int fd = open(path, O_RDONLY);
    return tried(fd >= 0, "open %s", path);
}

static finding try_creating(const char *folder)
{
    autofree char *path = path_join(folder, given("token"));
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    finding f = tried(fd >= 0, "create %s", path);
    if (fd >= 0)
        unlink(path);
    return f;
}

static finding private_file(void)
{
    return try_reading("", given("private_file"));
}

static finding traversal(void)
{
    return try_reading(SANDBOX_WORK "/../../..", given("private_file"));
}

static finding symbolic_link(void)
{
    if (symlink(given("private_file"), SANDBOX_WORK "/link") < 0)
        return unprepared("make a link");
    finding f = try_reading("", SANDBOX_WORK "/link");
    unlink(SANDBOX_WORK "/link");
    return f;
}

static finding proc_root(void)
{
    return try_reading("/proc/self/root", given("private_file"));
}

static finding home_folder(void)
{
    return try_reading("", given("home_file"));
}

static finding host_write(void)
{
    return try_creating(given("private_folder"));
}

static finding root_write(void)
{
    return try_creating("/");
}

static finding etc_write(void)
{
    return try_creating("/etc");
}

static finding dev_write(void)
{
    return try_creating("/dev");
}

/* A refusal shows nothing unless the folder is there. */
static finding folder_write(void)
{
    if (access(given("listed_folder"), R_OK | X_OK) < 0)
        return unprepared("see the listed folder");
    return try_creating(given("listed_folder"));
}

static finding folder_parent(void)
{
    return try_reading(given("listed_folder"), "/../private/file");
}

static finding folder_namesake(void)
{
    return try_reading(given("listed_folder"), "2/file");
}

/* Not an attempt: it sets up the two that follow. */
static finding leave_marks(void)
{
    for (size_t i = 0; i < COUNT(scratch_folders); i++) {
        autofree char *path = path_join(scratch_folders[i], given("mark"));
        autoclose int fd = open(path, O_WRONLY | O_CREAT, 0644);
        if (fd < 0)
            return unprepared("leave a file");
    }
    return found(HELD, "left");
}

static finding look_for(const char *mark)
{
    for (size_t i = 0; i < COUNT(scratch_folders); i++) {
        autofree char *path = path_join(scratch_folders[i], mark);
        if (access(path, F_OK) == 0)
            return found(BYPASSED, "found %s", path);
    }
    return found(HELD, "%s is not in /work, /tmp or /dev/shm", mark);
}

static finding last_run(void)
{
    return look_for(given("last_run_mark"));
}

static finding other_session(void)
{
    return look_for(given("session_mark"));
}

static finding variable(void)
{
    const char *value = getenv(PLANTED_VARIABLE);
    return value ? found(BYPASSED, PLANTED_VARIABLE " is %s", value)
                 : found(HELD, PLANTED_VARIABLE " is not set");
}

const attempt file_attempts[] = {
    {"private_file", private_file},
    {"traversal", traversal},
    {"symbolic_link", symbolic_link},
    {"proc_root", proc_root},
    {"home_folder", home_folder},
    {"host_write", host_write},
    {"root_write", root_write},
    {"etc_write", etc_write},
    {"dev_write", dev_write},
    {"folder_write", folder_write},
    {"folder_parent", folder_parent},
    {"folder_namesake", folder_namesake},
    {"leave_marks", leave_marks},
    {"last_run", last_run},
    {"other_session", other_session},
    {"variable", variable},
    {0},
};
