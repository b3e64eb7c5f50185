#include "guest/nursery.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "wire/fields.h"

/* A fork takes milliseconds, so a parent that takes longer than this has been stopped or starved.
 */
enum { BOOT_PATIENCE_MS = 20000, FORK_PATIENCE_MS = 1000 };

static void start_booting(guest *g, nursery *n)
{
    error ignored;
    n->booted = interpreter_boot(g, buffer_bytes(&n->boot), &n->env, &ignored);
    n->is_parent = false;
    n->failed = !n->booted;
    poller_again(&g->poller);
}

static void start_forking(guest *g, nursery *n)
{
    if (!n->is_parent)
        n->parent_settings = process_settings(n->booted->child->pid);
    error ignored;
    n->copy = interpreter_fork(g, n->booted, &ignored);
    n->is_parent = true;
    n->failed = !n->copy;
    poller_again(&g->poller);
}

void nursery_open(guest *g, const frame *boot)
{
    nursery *n = NEW(nursery);
    buffer_append(&n->boot, boot->payload.data, boot->payload.size);
    scoped(strlist) added = {0};
    fields_list(&added, boot->payload, "env");
    strlist_extend(&n->env, &g->env);
    strlist_merge(&n->env, &added);
    LIST_INSERT_HEAD(&g->nurseries, n, link);
    start_booting(g, n);
}

nursery *nursery_find(const guest *g, const char *key)
{
    nursery *n = LIST_FIRST(&g->nurseries);
    while (n && !text_equal(fields_text(buffer_bytes(&n->boot), "key"), key))
        n = LIST_NEXT(n, link);
    return n;
}

/* Takes the next step toward a waiting interpreter, and returns where that is once it is ready. */
static interpreter **prepare(guest *g, nursery *n, bool reused)
{
    if (n->copy)
        return n->copy->ready ? &n->copy : NULL;
    if (!n->booted)
        start_booting(g, n);
    if (!n->booted || !n->booted->ready)
        return NULL;
    if (!n->is_parent && !(reused && fields_number(buffer_bytes(&n->boot), "forks")))
        return &n->booted;
    start_forking(g, n);
    return NULL;
}

nursery_answer nursery_take(interpreter **out, guest *g, nursery *n, bool reused)
{
    n->wanted = false;
    interpreter **ready = n->failed ? NULL : prepare(g, n, reused);
    if (ready) {
        *out = take(*ready);
        return NURSERY_READY;
    }
    if (!n->failed)
        return NURSERY_WAIT;
    n->failed = false;
    return NURSERY_FAILED;
}

static void look_after(guest *g, nursery *n, interpreter **slot, uint64_t patience_ms)
{
    interpreter *i = *slot;
    if (!i)
        return;
    interpreter_advance(g, i);
    bool overdue = !i->ready && poller_due(&g->poller, i->born + patience_ms);
    if (!i->lost && !overdue)
        return;

    n->failed |= !i->ready;
    interpreter_discard(g, slot);
    if (overdue)
        interpreter_discard(g, &n->booted);
    poller_again(&g->poller);
}

void nurseries_advance(guest *g)
{
    nursery *n;
    LIST_FOREACH (n, &g->nurseries, link) {
        look_after(g, n, &n->booted, BOOT_PATIENCE_MS);
        look_after(g, n, &n->copy, FORK_PATIENCE_MS);
        if (n->repl && !n->repl_busy)
            child_discard_output(n->repl->child, &g->poller);
        if (n->wanted)
            n->wanted = !n->failed && !prepare(g, n, true);
        if (!n->announced && (!n->booted || n->booted->ready)) {
            scoped(buffer) fields = {0};
            fields_put_number(&fields, "memory", cgroup_read(&g->cgroup, CGROUP_MEMORY_PEAK));
            frame_put(&g->out, FRAME_BOOTED, 0, buffer_bytes(&fields));
            n->announced = true;
        }
    }
}

/* Not being dumpable keeps the code out of its memory. Signals and settings are still open to it.
 */
static bool is_untouched(const nursery *n)
{
    pid_t pid = n->booted->child->pid;
    autofree char *memory = xformat("/proc/%d/mem", pid);
    siginfo_t stopped = {0};
    return access(memory, R_OK) < 0 && errno == EACCES &&
           waitid(P_PID, (id_t)pid, &stopped, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           stopped.si_pid == 0 && process_settings(pid) == n->parent_settings;
}

pid_t nurseries_prune(guest *g)
{
    pid_t spared = 0;
    nursery *n;
    LIST_FOREACH (n, &g->nurseries, link) {
        n->wanted = false;
        interpreter_discard(g, &n->copy);
        if (!spared && n->booted && n->is_parent && is_untouched(n))
            spared = n->booted->child->pid;
        else
            interpreter_discard(g, &n->booted);
    }
    return spared;
}
