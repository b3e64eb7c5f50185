#include "egress/handover.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RIGHTS_SIZE = HANDOVER_COUNT * sizeof(int) };

typedef struct {
    struct msghdr message;
    struct iovec vector;
    char byte; /* an empty message would read as the end */
    alignas(struct cmsghdr) char rights[CMSG_SPACE(RIGHTS_SIZE)];
} envelope;

static void envelope_init(envelope *e)
{
    *e = (envelope){.vector = {&e->byte, 1}};
    e->message = (struct msghdr){.msg_iov = &e->vector,
                                 .msg_iovlen = 1,
                                 .msg_control = e->rights,
                                 .msg_controllen = sizeof e->rights};
}

bool handover_send(int control, const int fds[HANDOVER_COUNT])
{
    envelope e;
    envelope_init(&e);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&e.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(RIGHTS_SIZE);
    memcpy(CMSG_DATA(rights), fds, RIGHTS_SIZE);
    return TEMP_FAILURE_RETRY(sendmsg(control, &e.message, MSG_NOSIGNAL)) > 0;
}

bool handover_receive(int fds[HANDOVER_COUNT], int control)
{
    envelope e;
    envelope_init(&e);
    if (TEMP_FAILURE_RETRY(recvmsg(control, &e.message, 0)) <= 0)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&e.message);
    if (!rights || rights->cmsg_len != CMSG_LEN(RIGHTS_SIZE))
        return false;
    memcpy(fds, CMSG_DATA(rights), RIGHTS_SIZE);
    return true;
}
