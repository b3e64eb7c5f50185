#include "backend/process/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/sockets.h"
#include "base/text.h"

typedef struct {
    struct sockaddr_un un;
    socklen_t size;
} address;

static address address_of(const char *owner, const char *sandbox_id)
{
    address a = {.un.sun_family = AF_UNIX};
    char *name = a.un.sun_path + 1;
    snprintf(name, sizeof a.un.sun_path - 1, "ctrun/%016" PRIx64 "/%s", text_hash(bytes_of(owner)),
             sandbox_id);
    a.size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    return a;
}

/* An abstract socket has no permissions: anyone may connect to one, or take a free name. */
static bool peer_is_this_user(int fd)
{
    return socket_peer(fd).uid == geteuid();
}

int keeper_listen(const char *owner, const char *sandbox_id, error *err)
{
    address a = address_of(owner, sandbox_id);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&a.un, a.size) == 0 && listen(fd, SOMAXCONN) == 0)
        return take_fd(&fd);
    fail_errno(err, ERROR_OVERLOADED, "cannot make a socket for a sandbox");
    return -1;
}

static bool connect_to_keeper(int fd, const address *a)
{
    /* Someone else's socket may never accept. */
    struct timeval patience = {.tv_sec = 2}, for_ever = {0};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&a->un, a->size)) < 0)
        return false;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &for_ever, sizeof for_ever);
    errno = ECONNREFUSED;
    return peer_is_this_user(fd);
}

int keeper_ask(const char *owner, const char *sandbox_id, keeper_request request, error *err)
{
    address a = address_of(owner, sandbox_id);
    char byte = (char)request;
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect_to_keeper(fd, &a) && send(fd, &byte, 1, MSG_NOSIGNAL) == 1)
        return take_fd(&fd);
    bool gone = errno == ECONNREFUSED || errno == EPIPE || errno == ECONNRESET;
    fail_errno(err, gone ? ERROR_NOT_FOUND : ERROR_SANDBOX_LOST, "cannot reach sandbox %s",
               sandbox_id);
    return -1;
}

int keeper_accept(keeper_request *out)
{
    char byte;
    autoclose int fd = accept4(KEEPER_LISTENER, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || !peer_is_this_user(fd) || read(fd, &byte, 1) != 1)
        return -1;
    *out = (keeper_request)byte;
    return take_fd(&fd);
}

void keeper_list(strlist *out, const char *owner)
{
    autofree char *prefix = xformat(" @%s", address_of(owner, "").un.sun_path + 1);
    owned(FILE) *sockets = fopen("/proc/net/unix", "re");
    char line[512];
    while (sockets && fgets(line, sizeof line, sockets)) {
        line[strcspn(line, "\n")] = '\0';
        const char *name = strstr(line, prefix);
        if (name && !strlist_has(out, name + strlen(prefix)))
            strlist_add(out, name + strlen(prefix));
    }
}
