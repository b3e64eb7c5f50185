#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "guest/calls.h"
#include "guest/facts.h"
#include "guest/gvisor.h"
#include "guest/nursery.h"
#include "guest/proxy.h"
#include "guest/restrict.h"
#include "wire/fields.h"

/* A sandbox whose broker died before it attached would otherwise wait for ever. */
enum { HELLO_PATIENCE_MS = 60000 };

/* From `--NAME N`. A back end names the caps that its cgroup does not keep, and under gVisor the
 * user and group to become. */
static struct {
    uint64_t pids, memory, user, group;
} arguments;

static bool confine(guest *g, bytes hello, buffer *facts, error *err)
{
    /* The cgroup that gVisor shows is only an imitation. */
    if (g->on_gvisor)
        g->warden = (warden){.memory = arguments.memory, .on_gvisor = true};
    else if (fields_number(hello, "rlimits"))
        g->warden.memory = fields_number(hello, "memory");
    else
        cgroup_open(&g->cgroup);
    facts_gather(facts, g);
    if (arguments.pids)
        restrict_processes(arguments.pids, facts);
    fields_list(&g->env, hello, "env");
    if (!folder_make(SANDBOX_HOME, 0700, err) || !restrict_guest(hello, g->on_gvisor, facts, err))
        return false;
    fields_put_number(facts, "seccomp", prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0);
    g->own_settings = process_settings(getpid());
    return true;
}

static void greet(guest *g, const frame *hello)
{
    scoped(buffer) facts = {0};
    fields_put_number(&facts, "version", WIRE_VERSION);
    error err;
    g->greeted = g->recovering || confine(g, hello->payload, &facts, &err);
    if (!g->greeted)
        fields_put_error(&facts, &err);
    frame_put(&g->out, FRAME_READY, 0, buffer_bytes(&facts));
}

static void become_session(guest *g, const frame *keep)
{
    changes_watch(&g->changes);
    g->restored = fields_number(keep->payload, "restored");
    g->keep_ms = fields_number(keep->payload, "keep_ms");
}

static void dispatch(guest *g, const frame *f)
{
    static void (*const handlers[FRAME_TYPE_COUNT])(guest *, const frame *) = {
        [FRAME_BOOT] = nursery_open, [FRAME_KEEP] = become_session, [FRAME_RUN] = run_open,
        [FRAME_PUT] = put_open,      [FRAME_GET] = get_open,        [FRAME_RESET] = reset_open,
    };
    if (!g->greeted) {
        if (f->type == FRAME_HELLO)
            greet(g, f);
    } else if (!handlers[f->type]) {
        channels_deliver(g, f);
    } else if (!g->recovering || f->type == FRAME_GET) {
        handlers[f->type](g, f);
    }
}

/* False once the broker has gone. */
static bool receive(guest *g)
{
    if (!poller_ready(&g->poller, STDIN_FILENO, POLLIN))
        return true;
    ssize_t got = buffer_read(&g->in, STDIN_FILENO, 4 * FRAME_CHUNK);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;

    frame f;
    frame_status status;
    error err;
    while ((status = frame_take(&f, &g->in, FROM_BROKER, &err)) == FRAME_TAKEN)
        dispatch(g, &f);
    if (status == FRAME_INVALID)
        error_report(&err);
    return status == FRAME_INCOMPLETE;
}

static bool transmit(guest *g)
{
    if (!buffer_flush(&g->out, STDOUT_FILENO))
        return false;
    if (g->out.size > 0)
        poller_ready(&g->poller, STDOUT_FILENO, POLLOUT);
    return true;
}

static void serve(guest *g)
{
    uint64_t hello_deadline = clock_ms() + HELLO_PATIENCE_MS;
    while (g->greeted || !poller_due(&g->poller, hello_deadline)) {
        children_advance(&g->children, &g->poller);
        nurseries_advance(g);
        if (!receive(g))
            return;
        proxy_advance(g);
        channels_advance(g);
        warden_advance(&g->warden, &g->poller, !TAILQ_EMPTY(&g->channels), g->keep_ms > 0);
        if (!transmit(g))
            return;
        poller_wait(&g->poller);
    }
}

/* The files exist only while the sandbox does. The next broker comes for them with --recover. */
static void keep_files(guest *g)
{
    kill(-1, SIGKILL);
    channels_abandon(g);
    uint64_t deadline = clock_ms() + g->keep_ms;
    while (!poller_due(&g->poller, deadline)) {
        children_advance(&g->children, &g->poller);
        poller_wait(&g->poller);
    }
}

static bool set_up(guest *g, error *err)
{
    /* Anywhere else, kill(-1) would reach the user's own processes. */
    if (getpid() != 1 && !g->recovering)
        return fail(err, ERROR_CONFINEMENT, "ctrun-guest runs only as PID 1 of a sandbox");

    if (g->on_gvisor && !gvisor_enter((uid_t)arguments.user, (gid_t)arguments.group, err))
        return false;

    folder_settle_in(SANDBOX_WORK);
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || !fd_set_nonblocking(STDIN_FILENO) ||
        !fd_set_nonblocking(STDOUT_FILENO))
        return fail_errno(err, ERROR_CONFINEMENT, "cannot set up the guest");
    return children_init(&g->children, err);
}

static void read_arguments(char **words)
{
    static const struct {
        const char *name;
        uint64_t *value;
    } known[] = {
        {"--pids", &arguments.pids},
        {"--memory", &arguments.memory},
        {"--user", &arguments.user},
        {"--group", &arguments.group},
    };
    for (; words[0] && words[1]; words++)
        for (size_t i = 0; i < COUNT(known); i++)
            if (text_equal(words[0], known[i].name))
                *known[i].value = strtoull(words[1], NULL, 10);
}

int main(int argc, char **argv)
{
    read_arguments(argv);
    guest g = {
        .recovering = argc > 1 && text_equal(argv[1], "--recover"),
        .on_gvisor = arguments.user != 0,
        .proxy = -1,
    };
    TAILQ_INIT(&g.channels);
    error err;
    if (!set_up(&g, &err))
        return error_report(&err);

    serve(&g);
    if (g.keep_ms > 0)
        keep_files(&g);
    return 0;
}
