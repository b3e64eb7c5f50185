/* ctrun-pod: all that runs in a sandbox's pod before the guest, and beside it.
 *
 *   prepare UID   the init container: cuts the network and fills POD_FOLDER
 *   enter PIDS    the sandbox's container: waits for a stream, and becomes the guest
 *   hold          the relay's container: lasts as long as the guest
 *   connect       run there by `kubectl exec`: hands its own stream to `enter`
 *
 * A container's standard streams are logged on the node and open to whoever attaches. Those of an
 * exec are neither, so the guest gives up the first for the second before it reads a byte. The exec
 * lives in a container of its own, where the code cannot see or signal it. */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/kubernetes/pod/layout.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/resources.h"
#include "base/sockets.h"
#include "base/text.h"
#include "base/units.h"

/* The guest holds this FIFO open, so that its end can be seen from another container. */
#define LIFELINE POD_FOLDER "/lifeline"

enum { STREAMS = 3, PATIENCE_MS = 60000, RETRY_US = 5000 };

/* Abstract, so it belongs to the pod's network namespace. */
static const struct sockaddr_un meeting_place = {AF_UNIX, "\0ctrun"};

static bool cut_network(error *err)
{
    /* A pod that has been given its node's network has the node's name too. */
    struct utsname machine;
    if (uname(&machine) < 0 || !text_equal(machine.nodename, SANDBOX_HOSTNAME))
        return fail(err, ERROR_CONFINEMENT, "the pod has no network namespace of its own");

    autoclose int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    struct if_nameindex *all = if_nameindex();
    bool cut = all != NULL;
    for (const struct if_nameindex *one = all; cut && one->if_name; one++) {
        struct ifreq request = {0};
        snprintf(request.ifr_name, sizeof request.ifr_name, "%s", one->if_name);
        cut = ioctl(fd, SIOCGIFFLAGS, &request) == 0;
        request.ifr_flags &= ~IFF_UP;
        if (cut && !(request.ifr_flags & IFF_LOOPBACK))
            cut = ioctl(fd, SIOCSIFFLAGS, &request) == 0;
    }
    return cut || fail_errno(err, ERROR_CONFINEMENT, "cannot take the pod's network down");
}

static bool put_file(const char *path, bytes content, mode_t mode, error *err)
{
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    return (fd >= 0 && file_write_all(fd, content)) ||
           fail_errno(err, ERROR_IO, "cannot write %s", path);
}

static bool put_program(const char *path, error *err)
{
    scoped(buffer) content = {0};
    return file_read(&content, strrchr(path, '/'), 32 * MIB, err) &&
           put_file(path, buffer_bytes(&content), 0555, err);
}

static bool put_settings(const char *uid, error *err)
{
    autofree char *group = xformat("root:x:0:\nsandbox:x:%s:\nnobody:x:65534:\n", uid);
    autofree char *passwd = xformat("root:x:0:0::/root:/bin/sh\n"
                                    "sandbox:x:%s:%s::" SANDBOX_HOME ":/bin/sh\n"
                                    "nobody:x:65534:65534::/nonexistent:/bin/sh\n",
                                    uid, uid);
    return put_file(POD_FOLDER "/hosts", bytes_of(SANDBOX_HOSTS), 0444, err) &&
           put_file(POD_FOLDER "/passwd", bytes_of(passwd), 0444, err) &&
           put_file(POD_FOLDER "/group", bytes_of(group), 0444, err);
}

/* The guest can wipe a folder's own attributes between jobs only if the folder is its user's. */
static bool hand_over(const char *folder, mode_t mode, uint64_t owner)
{
    return chmod(folder, mode) == 0 && chown(folder, (uid_t)owner, (gid_t)owner) == 0;
}

static bool prepare(const char *uid, error *err)
{
    uint64_t owner;
    umask(0);
    if (!parse_count(&owner, uid, err) || !cut_network(err))
        return false;
    if (mkdir(POD_PRIVATE_FOLDER, 0700) < 0 || mkfifo(LIFELINE, 0666) < 0 ||
        !hand_over(SANDBOX_WORK, 0755, owner) || !hand_over("/tmp", 01777, owner) ||
        !hand_over("/dev/shm", 01777, owner))
        return fail_errno(err, ERROR_IO, "cannot set up the pod's folders");
    return put_file(POD_TERMINATION_LOG, bytes_of(""), 0, err) && put_program(POD_GUEST, err) &&
           put_program(POD_PROGRAM, err) && put_settings(uid, err);
}

/* The socket closes after its first caller, so a second finds nobody. */
static bool adopt_streams(error *err)
{
    autoclose int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&meeting_place, sizeof meeting_place) < 0 ||
        listen(listener, 1) < 0)
        return fail_errno(err, ERROR_IO, "cannot listen for the relay");
    if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, PATIENCE_MS) != 1)
        return fail(err, ERROR_SANDBOX_LOST, "no broker came");

    autoclose int peer = accept(listener, NULL, NULL);
    int fds[STREAMS];
    bool adopted = socket_receive_fds(fds, STREAMS, peer);
    for (int i = 0; adopted && i < STREAMS; i++)
        adopted = dup2(fds[i], i) == i;
    return adopted || fail_errno(err, ERROR_IO, "cannot take over the relay's stream");
}

/* A cluster does not tell what an image's variables are, so the stream opens with POD_EDITION and
 * then with them: each ends in a NUL, and an empty one ends the list. */
static bool enter(const char *pids, error *err)
{
    if (open(LIFELINE, O_WRONLY) < 0)
        return fail_errno(err, ERROR_IO, "cannot open " LIFELINE);
    if (!adopt_streams(err))
        return false;

    scoped(buffer) variables = {0};
    buffer_append(&variables, POD_EDITION, sizeof POD_EDITION);
    for (char **variable = environ; *variable; variable++)
        if (**variable)
            buffer_append(&variables, *variable, strlen(*variable) + 1);
    buffer_append(&variables, "", 1);
    if (file_write_all(STDOUT_FILENO, buffer_bytes(&variables)))
        execle(POD_GUEST, POD_GUEST, "--pids", pids, NULL, (char *[]){NULL});
    return fail_errno(err, ERROR_IO, "cannot start the guest");
}

static bool await_hangup(int fd, error *err)
{
    return (fd >= 0 && poll(&(struct pollfd){fd, 0, 0}, 1, -1) == 1) ||
           fail_errno(err, ERROR_IO, "cannot wait for the guest");
}

static bool hold(error *err)
{
    return await_hangup(open(LIFELINE, O_RDONLY), err);
}

/* The exec's streams last as long as this process, which ends with the broker or with `hold`. */
static bool connect_streams(error *err)
{
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    uint64_t deadline = clock_ms() + PATIENCE_MS / 20;
    while (connect(fd, (const struct sockaddr *)&meeting_place, sizeof meeting_place) < 0) {
        if (clock_ms() > deadline)
            return fail_errno(err, ERROR_SANDBOX_LOST, "the guest takes no stream");
        usleep(RETRY_US);
    }
    const int streams[STREAMS] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    if (socket_send_fds(fd, (bytes){"", 1}, streams, STREAMS) != 1)
        return fail_errno(err, ERROR_IO, "cannot hand the stream to the guest");
    return await_hangup(STDIN_FILENO, err);
}

static bool perform(const char *step, const char *argument, error *err)
{
    if (argument && text_equal(step, "prepare"))
        return prepare(argument, err);
    if (argument && text_equal(step, "enter"))
        return enter(argument, err);
    if (text_equal(step, "hold"))
        return hold(err);
    if (text_equal(step, "connect"))
        return connect_streams(err);
    return fail(err, ERROR_USAGE, "ctrun starts ctrun-pod by itself, in the pods that it makes");
}

int main(int argc, char **argv)
{
    error err;
    return perform(argv[1], argc > 2 ? argv[2] : NULL, &err) ? 0 : error_report(&err);
}
