#include "backend/kubernetes/removal.h"

#include <sys/param.h>
#include <unistd.h>

#include "backend/kubernetes/cluster.h"
#include "base/clock.h"
#include "base/process.h"

/* The first is less than a stopping broker waits. */
enum { AWAIT_PATIENCE_MS = 45000, LONGEST_PAUSE_S = 8 };

/* True if there is nothing left to do. Removing a cluster's record says that it is gone. */
static bool try_deleting(const char *pod, bool wait)
{
    scoped(cluster) where = {0};
    error ignored;
    return !cluster_of_pod(&where, pod, &ignored) ||
           kubectl_run(
               NULL, &where.at,
               WORDS("delete", "pod", pod, "--ignore-not-found", wait ? "--wait" : "--wait=false"),
               (bytes){0}, KUBECTL_PATIENCE_MS, &ignored);
}

/* A restart cuts off every pod at once, so the pauses grow. */
static bool retry_until(uint64_t deadline, const char *pod, bool wait)
{
    for (unsigned pause = 1; clock_ms() < deadline; pause = MIN(2 * pause, LONGEST_PAUSE_S)) {
        sleep(pause);
        if (try_deleting(pod, wait))
            return true;
    }
    return false;
}

static void *retry_for_ever(void *name)
{
    autofree char *pod = name;
    retry_until(NO_DEADLINE, pod, false);
    return NULL;
}

static void leave_to_a_thread(const char *pod)
{
    char *name = xstrdup(pod);
    error ignored;
    if (!thread_spawn(retry_for_ever, name, &ignored))
        free(name);
}

void removal_request(const char *pod)
{
    if (!try_deleting(pod, false))
        leave_to_a_thread(pod);
}

void removal_await(const char *pod)
{
    uint64_t deadline = clock_ms() + AWAIT_PATIENCE_MS;
    if (!try_deleting(pod, true) && !retry_until(deadline, pod, true))
        leave_to_a_thread(pod);
}
