#include "guest/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "guest/calls.h"
#include "wire/fields.h"

enum {
    INTERRUPT_PATIENCE_MS = 1000, /* for a cell to answer SIGINT */
    KILL_PATIENCE_MS = 1000,
    ANNOUNCE_DELAY_MS = 10,
};

const char *run_text(const run *r, const char *name)
{
    return fields_text(buffer_bytes(&r->fields), name);
}

uint64_t run_number(const run *r, const char *name)
{
    return fields_number(buffer_bytes(&r->fields), name);
}

static void enter(run *r, run_stage stage, uint64_t patience_ms)
{
    r->stage = stage;
    r->deadline = clock_ms() + patience_ms;
}

static void receive_input(run *r, const frame *f)
{
    error err;
    channel_acknowledge(&r->channel, frame_cost(f));
    if (!tree_sink_feed(r->inputs, f, &err) || (f->type == FRAME_TREE_END && !run_prepare(r, &err)))
        channel_end(&r->channel, &err);
    else if (f->type == FRAME_TREE_END)
        enter(r, RUN_STARTING, 0);
}

static void resize(const run *r, bytes fields)
{
    struct winsize size = {.ws_row = (unsigned short)fields_number(fields, "rows"),
                           .ws_col = (unsigned short)fields_number(fields, "columns")};
    if (r->child && r->child->on_terminal)
        ioctl(r->child->streams[STDOUT_FILENO], TIOCSWINSZ, &size);
}

static void run_receive(channel *c, const frame *f)
{
    run *r = (run *)c;
    if (f->type == FRAME_CANCEL) {
        r->cancelled = true;
        if (r->stage == RUN_RUNNING)
            r->deadline = 0;
        else if (r->stage < RUN_RUNNING)
            channel_end(c, NULL);
    } else if (f->type == FRAME_STDIN) {
        inflow_add(&r->stdin_flow, f);
    } else if (f->type == FRAME_RESIZE) {
        resize(r, f->payload);
        channel_acknowledge(c, frame_cost(f));
    } else if (r->stage == RUN_RECEIVING) {
        receive_input(r, f);
    }
}

static bool start(run *r)
{
    error err;
    if (!run_start(r, &err))
        channel_end(&r->channel, &err);
    if (!r->child)
        return false;

    r->announce_at = clock_ms() + ANNOUNCE_DELAY_MS;
    enter(r, RUN_RUNNING, run_number(r, r->compiling ? "compile_timeout_ms" : "timeout_ms"));
    return true;
}

/* A program that ends at once is never announced: the frame would wake four processes on its way.
 */
static void announce(run *r)
{
    if (!poller_due(&r->channel.guest->poller, r->announce_at))
        return;
    r->announce_at = NO_DEADLINE;
    scoped(buffer) fields = {0};
    fields_put_number(&fields, "compiling", r->compiling);
    channel_send(&r->channel, FRAME_STARTED, buffer_bytes(&fields));
}

static void feed_stdin(run *r)
{
    if (r->stdin_fd < 0 || r->compiling ||
        !inflow_advance(&r->stdin_flow, &r->channel, r->stdin_fd))
        return;
    if (r->child->on_terminal)
        buffer_flush(&(buffer){.data = "\4", .size = 1}, r->stdin_fd);
    close_fd(&r->stdin_fd);
}

/* Returns how much it sent: 0 if there is nothing now. */
static size_t relay_output(run *r, int stream)
{
    int *fd = &r->child->streams[stream];
    frame_type type = stream == STDOUT_FILENO && !r->compiling ? FRAME_STDOUT : FRAME_STDERR;
    ssize_t got = *fd < 0 ? 0 : channel_send_read(&r->channel, type, *fd);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_fd(fd);
    return got > 0 ? (size_t)got : 0;
}

/* A REPL gets one chance to stop by itself, and so keep its variables. */
static void enforce_deadline(run *r)
{
    bool gently = r->in_repl && !r->timed_out;
    r->timed_out = true;
    kill(r->child->pid, gently ? SIGINT : SIGKILL);
    children_kill(&r->channel.guest->children, r->tag, r->child->pid);
    r->deadline = gently ? clock_ms() + INTERRUPT_PATIENCE_MS : NO_DEADLINE;
    if (!gently && r->interpreter)
        r->interpreter->lost = true;
}

static bool watch(run *r)
{
    guest *g = r->channel.guest;
    if (r->interpreter)
        interpreter_advance(g, r->interpreter);
    announce(r);
    feed_stdin(r);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (channel_has_room(&r->channel) &&
            poller_ready(&g->poller, r->child->streams[stream], POLLIN))
            relay_output(r, stream);
    usage_advance(&r->usage, g, r->child);

    bool cell_done = r->in_repl && r->interpreter->ready && !r->interpreter->lost;
    if (!r->child->exited && !cell_done) {
        if (poller_due(&g->poller, r->deadline))
            enforce_deadline(r);
        return false;
    }
    if (r->compiling && (r->timed_out || r->child->status != 0))
        free(take(g->built));
    if (!r->compiling || r->timed_out || r->child->status != 0)
        run_report_exit(r);
    enter(r, RUN_STOPPING, KILL_PATIENCE_MS);
    return true;
}

static bool stop(run *r)
{
    guest *g = r->channel.guest;
    size_t left = 0;
    if (g->keep_ms > 0 && r->timed_out)
        left = children_kill(&g->children, r->tag, r->child->exited ? 0 : r->child->pid);
    else if (g->keep_ms == 0 && run_number(r, "reused"))
        left = children_kill(&g->children, 0, nurseries_prune(g));
    else if (g->keep_ms == 0)
        kill(-1, SIGKILL);
    if (left > 0 && !poller_due(&g->poller, r->deadline)) {
        poller_due(&g->poller, g->poller.now + 1);
        return false;
    }

    /* What lives on in a session may write for ever, so the call takes one pipe's worth. */
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        r->undrained[stream] = (size_t)MAX(fcntl(r->child->streams[stream], F_GETPIPE_SZ), 1 << 16);
    enter(r, RUN_DRAINING, 0);
    return true;
}

static void clean_up(run *r)
{
    source_remove(&r->source);
    if (r->build && r->channel.guest->keep_ms > 0)
        folder_remove(AT_FDCWD, r->build);
    free(take(r->build));
}

/* The source of a call that overlaps this one is nobody's output. */
static void leave_out_sources(run *r)
{
    const channel *c;
    TAILQ_FOREACH (c, &r->channel.guest->channels, link) {
        const source *s = c->kind == r->channel.kind ? &((const run *)c)->source : NULL;
        for (size_t i = s && s->created ? r->changed.count : 0; i-- > 0;)
            if (text_equal(r->changed.items[i], path_beneath(s->created, SANDBOX_WORK)) &&
                source_is_intact(s))
                strlist_remove(&r->changed, i);
    }
}

static bool drain(run *r)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        for (size_t *left = &r->undrained[stream]; *left > 0;) {
            /* Other cells wait for the REPL, so it does not wait for this one's reader. */
            if (!channel_has_room(&r->channel) && !r->in_repl)
                return false;
            size_t sent = relay_output(r, stream);
            *left = sent > 0 && sent < *left ? *left - sent : 0;
        }
    }

    bool compiled = r->compiling && !r->timed_out && r->child->status == 0;
    run_release_process(r);
    r->compiling = false;
    if (compiled && !r->cancelled) {
        enter(r, RUN_STARTING, 0);
    } else {
        clean_up(r);
        guest *g = r->channel.guest;
        g->changes.unlocks = g->keep_ms == 0;
        changes_since(&r->changed, &g->changes, r->mark);
        g->changes.unlocks = false;
        leave_out_sources(r);
        enter(r, RUN_LISTING, 0);
    }
    return true;
}

static bool list(run *r)
{
    if (!run_list_files(r))
        return false;
    if (!run_number(r, "export")) {
        channel_end(&r->channel, NULL);
        return false;
    }
    r->outputs = tree_source_new();
    strlist_each (name, &r->changed) {
        autofree char *path = path_join(SANDBOX_WORK, name);
        tree_source_add_path(r->outputs, name, path,
                             TREE_NO_FOLLOW | TREE_IF_PRESENT | TREE_UNLOCK);
    }
    enter(r, RUN_EXPORTING, 0);
    return true;
}

static bool export(run *r)
{
    channel_send_tree(&r->channel, r->outputs);
    return false;
}

static void run_advance(channel *c)
{
    /* Each returns whether it moved the call on to another stage. */
    static bool (*const stages[])(run *) = {
        [RUN_STARTING] = start, [RUN_RUNNING] = watch, [RUN_STOPPING] = stop,
        [RUN_DRAINING] = drain, [RUN_LISTING] = list,  [RUN_EXPORTING] = export,
    };
    run *r = (run *)c;
    while (stages[r->stage] && stages[r->stage](r))
        continue;
}

static void run_release(channel *c)
{
    run *r = (run *)c;
    guest *g = c->guest;
    if (r->stage == RUN_RUNNING || r->stage == RUN_STOPPING) {
        uint64_t deadline = clock_ms() + KILL_PATIENCE_MS;
        while (children_kill(&g->children, r->tag, 0) > 0 && clock_ms() < deadline)
            usleep(500);
    }
    run_release_process(r);
    clean_up(r);
    if (r->nursery && g->keep_ms > 0)
        r->nursery->wanted = true;

    tree_sink_free(r->inputs);
    tree_source_disown(&r->outputs);
    buffer_free(&r->fields);
    buffer_free(&r->stdin_flow.waiting);
    strlist_free(&r->env);
    strlist_free(&r->changed);
    free(r->folder);
}

void run_open(guest *g, const frame *f)
{
    static const channel_kind kind = {run_receive, run_advance, run_release};
    run *r = channel_open(g, f->channel, &kind, sizeof *r);
    buffer_append(&r->fields, f->payload.data, f->payload.size);
    r->inputs = tree_sink_new_trusting(SANDBOX_WORK);
    r->stdin_fd = -1;
}
