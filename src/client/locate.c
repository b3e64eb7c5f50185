#include "client/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/endpoint.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/sockets.h"
#include "base/text.h"

/* An address holds only 107 bytes, so the folder is named by its descriptor. */
static struct sockaddr_un address_in(int folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.64s", folder, name);
    return address;
}

static int dial(int folder, const char *name)
{
    struct sockaddr_un address = address_in(folder, name);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ours = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                socket_peer(fd).uid == geteuid();
    return ours ? take_fd(&fd) : -1;
}

/* A rebuilt or upgraded ctrun gets a broker of its own. */
static char *socket_name(error *err)
{
    static const char *const programs[] = {"ctrund", "ctrun-guest"};
    scoped(buffer) identity = {0};
    for (size_t i = 0; i < COUNT(programs); i++) {
        autofree char *path = paths_program(programs[i]);
        struct stat status;
        if (stat(path, &status) < 0) {
            fail_errno(err, ERROR_BROKER, "ctrun is not installed whole: %s", path);
            return NULL;
        }
        buffer_append_text(&identity, path);
        buffer_append(&identity, &status.st_ctim, sizeof status.st_ctim);
    }

    /* Tiers 1 and 2 need no engine, so it is for the broker to report a fault here. */
    scoped(endpoint) engine = {0};
    error problem = {0};
    endpoint_resolve(&engine, &problem);
    buffer_append_text(&identity, engine.url ? engine.url : problem.message);
    buffer_append_text(&identity, engine.certificates ? engine.certificates : "");
    return xformat("%016" PRIx64 ".sock", text_hash(buffer_bytes(&identity)));
}

/* The broker holds none of the caller's descriptors, and is out of reach of its terminal. */
static bool spawn_broker(pid_t *pid, const char *mode, const char *argument, int fd, error *err)
{
    autofree char *program = paths_program("ctrund");
    process_spec spec = {
        .argv = (char *[]){program, (char *)mode, (char *)argument, NULL},
        .fds = (int[]){-1, -1, -1, fd},
        .fd_count = 4,
        .own_session = true,
    };
    return process_spawn(pid, &spec, err);
}

/* The caller does the listening, so that it can connect at once and need not watch for a start. */
static int start_shared(int folder, const char *folder_path, const char *name, error *err)
{
    flock(folder, LOCK_EX);
    int fd = dial(folder, name);
    if (fd >= 0)
        return fd;

    struct sockaddr_un address = address_in(folder, name);
    autofree char *path = path_join(folder_path, name);
    autoclose int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    unlinkat(folder, name, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0) {
        fail_errno(err, ERROR_IO, "cannot listen on %s", path);
        return -1;
    }

    pid_t starter;
    if (!spawn_broker(&starter, "--shared", path, listener, err))
        return -1;
    int status = process_wait(starter);
    close_fd(&listener);
    fd = dial(folder, name);
    if (fd < 0)
        fail(err, ERROR_BROKER, "the broker did not start (exit %d); are its libraries installed?",
             status);
    return fd;
}

static int start_private(pid_t *child, error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        fail_errno(err, ERROR_BROKER, "cannot start a broker");
        return -1;
    }
    autoclose int ours = ends[0], theirs = ends[1];
    return spawn_broker(child, "--private", NULL, theirs, err) ? take_fd(&ours) : -1;
}

int broker_locate(pid_t *child, broker_choice choice, error *err)
{
    if (choice == BROKER_PRIVATE)
        return start_private(child, err);

    autofree char *path = paths_runtime(), *name = socket_name(err);
    autoclose int folder = name ? paths_open_runtime(choice == BROKER_SHARED, err) : -1;
    if (folder < 0)
        return -1;
    int fd = dial(folder, name);
    if (fd < 0 && choice == BROKER_SHARED)
        return start_shared(folder, path, name, err);
    if (fd < 0)
        fail(err, ERROR_NOT_FOUND, "no broker is running");
    return fd;
}

bool broker_locate_all(buffer *fds, error *err)
{
    autoclose int folder = paths_open_runtime(false, err);
    if (folder < 0)
        return err->code == ERROR_NOT_FOUND;

    flock(folder, LOCK_EX);
    scoped(strlist) names = {0};
    folder_list(&names, folder, ".");
    strlist_each (name, &names) {
        if (!text_ends_with(name, ".sock"))
            continue;
        int fd = dial(folder, name);
        if (fd >= 0)
            buffer_append(fds, &fd, sizeof fd);
        else if (errno == ECONNREFUSED)
            unlinkat(folder, name, 0);
    }
    return true;
}
