#include "backend/kubernetes/link.h"

#include <string.h>

#include "backend/kubernetes/pod/layout.h"
#include "base/clock.h"
#include "base/text.h"

enum { GREETING_PATIENCE_MS = 30000, MOST_VARIABLES = MIB };

typedef struct {
    guest_link link;
    kubectl exec;
} pod_link;

static bool read_guest(guest_link *link, buffer *into, error *err)
{
    if (kubectl_read(&((pod_link *)link)->exec, into, NO_DEADLINE, err))
        return true;
    return fail(err, ERROR_SANDBOX_LOST,
                "the pod %s was deleted or evicted, ran out of memory, or was cut off by the API "
                "server%s%s",
                link->id, *err->message ? ": " : "", err->message);
}

static void close_link(guest_link *link)
{
    kubectl_free(&((pod_link *)link)->exec);
    strlist_free(&link->env);
    free(link);
}

DEFINE_OWNED(guest_link, close_link)

static guest_link *open_link(const kubectl_target *at, const char *pod, const char *container,
                             const char *program, const char *argument, error *err)
{
    pod_link *self = NEW(pod_link);
    owned(guest_link) *link = &self->link;
    bool started = kubectl_start(
        &self->exec, at,
        WORDS("exec", "--stdin", pod, "--container", container, "--", program, argument), err);
    *link = (guest_link){.fd = self->exec.fd, .read = read_guest, .close = close_link};
    snprintf(link->id, sizeof link->id, "%s", pod);
    return started ? take(link) : NULL;
}

/* The kubelet and the runtime add these to the image's own. */
static bool is_the_nodes(const char *variable)
{
    return text_starts_with(variable, "KUBERNETES_") || text_starts_with(variable, "HOSTNAME=");
}

/* The guest says nothing until it is greeted, so no frame can follow the list. */
static bool read_variables(pod_link *self, error *err)
{
    uint64_t deadline = clock_ms() + GREETING_PATIENCE_MS;
    scoped(buffer) list = {0};
    while (list.size == 0 || !memmem(list.data, list.size, "\0", 2)) {
        if (list.size > MOST_VARIABLES)
            return fail(err, ERROR_IMAGE, "the image sets too many variables");
        if (!kubectl_read(&self->exec, &list, deadline, err))
            return false;
    }
    if (!text_equal(list.data, POD_EDITION))
        return fail(
            err, ERROR_IMAGE,
            "the cluster's image ctrun/guest is of another version of ctrun; build and push "
            "it again, as docs/kubernetes.md shows");
    for (const char *variable = list.data; *variable; variable += strlen(variable) + 1)
        if (strchr(variable, '=') && !is_the_nodes(variable))
            strlist_add(&self->link.env, variable);
    return true;
}

guest_link *link_to_new_guest(const kubectl_target *at, const char *pod, error *err)
{
    owned(guest_link) *link = open_link(at, pod, "relay", POD_PROGRAM, "connect", err);
    return link && read_variables((pod_link *)link, err) ? take(link) : NULL;
}

guest_link *link_to_recovery(const kubectl_target *at, const char *pod, error *err)
{
    return open_link(at, pod, "sandbox", POD_GUEST, "--recover", err);
}
