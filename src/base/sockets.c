#include "base/sockets.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(SOCKET_MOST_FDS * sizeof(int))];
} rights;

struct ucred socket_peer(int socket)
{
    struct ucred peer = {.uid = (uid_t)-1, .gid = (gid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static struct msghdr message_of(struct iovec *data, rights *r, size_t count)
{
    return (struct msghdr){.msg_iov = data,
                           .msg_iovlen = 1,
                           .msg_control = r,
                           .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0};
}

ssize_t socket_send_fds(int socket, bytes data, const int *fds, size_t count)
{
    rights r = {.space = ""};
    r.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    r.header.cmsg_level = SOL_SOCKET;
    r.header.cmsg_type = SCM_RIGHTS;
    if (count > 0)
        memcpy(CMSG_DATA(&r.header), fds, count * sizeof(int));
    struct msghdr message = message_of(&(struct iovec){(void *)data.data, data.size}, &r, count);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

bool socket_receive_fds(int *fds, size_t count, int socket)
{
    rights r = {.space = ""};
    struct msghdr message = message_of(&(struct iovec){&(char){0}, 1}, &r, count);
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != 1 ||
        r.header.cmsg_len != CMSG_LEN(count * sizeof(int)))
        return false;
    memcpy(fds, CMSG_DATA(&r.header), count * sizeof(int));
    return true;
}
