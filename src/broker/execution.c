#include "broker/execution.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "broker/file_list.h"
#include "broker/outcome.h"
#include "broker/relay.h"
#include "egress/egress.h"
#include "wire/fields.h"
#include "wire/tree_sink.h"

/* The guest keeps the deadline. The broker's own, this much later, is for a guest that cannot. */
enum { DEADLINE_GRACE_MS = 3000 };
/* After its verdict a guest has the pipes to empty and the files to list, and perhaps to export. */
#define MOST_AFTER_EXIT (64 * MIB)
#define MOST_EXPORTED (TREE_MOST_BYTES + GIB)

typedef struct {
    relay relay;
    const resource_limits *limits;
    bool streams, exports;
    bool is_cell, started;
    unsigned phases;
    uint64_t cell_deadline; /* as the sandbox was told it */
    uint64_t after_exit;
    outcome outcome;
    file_list files;
} execution;

char *execution_file_name(const caller *c, const plan *p)
{
    const char *given = json_string(c->request, "file"), *usual = p->language.file;
    if (given)
        return xstrdup(given);
    /* In a session, main.py is a name that the code may well want for a file of its own. */
    return json_string(c->request, "session") && *usual != '/' ? xformat("ctrun_%s", usual)
                                                               : xstrdup(usual);
}

void execution_command(strlist *out, const caller *c, const plan *p)
{
    if (!p->is_command)
        language_expand(out, &p->language.run, buffer_bytes(&c->code));
    strlist_extend(out, &p->words);
}

/* An interpreter that is already running cannot take on what it reads only as it starts. */
static bool suits_booted(const plan *p, const strlist *added)
{
    strlist_each (variable, added) {
        autofree char *name = xstrndup(variable, strcspn(variable, "="));
        if (strlist_matches(&p->language.boot.unless_env, name))
            return false;
    }
    return true;
}

static void put_program(buffer *out, const caller *c, const plan *p)
{
    fields_put_list(out, "arg", &p->words);
    if (p->is_command)
        return;

    spec_program(out, &p->language, buffer_bytes(&c->code));
    bool repl = json_is_true(c->request, "repl");
    autofree char *file = repl ? NULL : execution_file_name(c, p);
    fields_put_text(out, "file", file);
    fields_put_number(out, "repl", repl);
}

static bool put_interpreter(buffer *out, const caller *c, const plan *p, sandbox *s,
                            const strlist *added, bool lasting, error *err)
{
    bool booted = suits_booted(p, added) && json_count(c->request, "rows") == 0;
    if (p->is_command || !(booted || json_is_true(c->request, "repl")))
        return true;

    /* A caller who is already waiting gains nothing from modules that the code may never use. */
    profile settings = p->profile;
    if (!s->warm && !lasting)
        settings.pool.preload = (strlist){0};
    bool as_planned = settings.pool.preload.count == p->profile.pool.preload.count &&
                      text_equal(p->language.name, p->binding.language);
    scoped(buffer) other = {0};
    if (!as_planned)
        spec_boot(&other, &settings, &p->language);
    bytes boot = buffer_bytes(as_planned ? &p->spec.boot : &other);
    fields_put_text(out, "boot", fields_text(boot, "key"));
    fields_put_number(out, "booted", booted);
    return sandbox_boot(s, boot, err);
}

static void put_settings(buffer *out, const caller *c, const plan *p, const strlist *added)
{
    scoped(strlist) env = {0};
    spec_variables(&env, &p->profile, &p->language);
    strlist_merge(&env, added);
    fields_put_list(out, "env", &env);
    fields_put_text(out, "cwd", json_string(c->request, "cwd"));

    const resource_limits *limits = &p->profile.limits;
    fields_put_number(out, "timeout_ms", limits->timeout_ms);
    fields_put_number(out, "compile_timeout_ms", limits->compile_timeout_ms);
    fields_put_number(out, "rows", json_count(c->request, "rows"));
    fields_put_number(out, "columns", json_count(c->request, "columns"));
    fields_put_number(out, "export", json_is_true(c->request, "export"));
    file_list_put_request(out, !json_is_true(c->request, "stream"));
}

static void take_output(execution *e, const frame *f)
{
    outcome *o = &e->outcome;
    uint64_t room = e->limits->output - o->out.total - o->err.total;
    bytes allowed = {f->payload.data, MIN(f->payload.size, room)};
    capture_add(f->type == FRAME_STDOUT ? &o->out : &o->err, allowed);
    if (e->streams && allowed.size > 0)
        caller_send(e->relay.caller, f->type, allowed);
    if (allowed.size < f->payload.size) {
        o->overflowed = true;
        relay_stop(&e->relay);
    }
}

static void allow_time(execution *e, uint64_t ms)
{
    relay *r = &e->relay;
    e->started = true;
    r->behind_cells = false;
    if (!r->stopped)
        r->deadline = clock_ms() + ms + DEADLINE_GRACE_MS;
    if (e->is_cell)
        r->channel->sandbox->cell_deadline = e->cell_deadline = r->deadline;
}

/* The next cell may have started already, and its deadline then stands. */
static void make_way_for_cells(execution *e)
{
    if (e->cell_deadline)
        atomic_compare_exchange_strong(&e->relay.channel->sandbox->cell_deadline,
                                       &(uint64_t){e->cell_deadline}, clock_ms());
}

static void take_exit(execution *e, bytes fields)
{
    relay *r = &e->relay;
    buffer_append(&e->outcome.exited, fields.data, fields.size);
    e->outcome.cancelled = r->stopped && !e->outcome.overflowed;
    r->deadline = 0;
    r->behind_cells = false;
    channel_renew_patience(r->channel);
}

static bool on_frame(relay *r, const frame *f, error *err)
{
    execution *e = (execution *)r;
    bool has_exited = e->outcome.exited.size > 0;
    e->after_exit += has_exited ? frame_cost(f) : 0;
    if (e->after_exit > (e->exports ? MOST_EXPORTED : MOST_AFTER_EXIT))
        return fail(err, ERROR_PROTOCOL, "the sandbox's guest goes on sending after its verdict");

    if (f->type == FRAME_STDOUT || f->type == FRAME_STDERR) {
        /* Output may come before STARTED, but it cannot put off the deadline. */
        if (!e->started && !has_exited)
            allow_time(e, e->limits->compile_timeout_ms + e->limits->timeout_ms);
        take_output(e, f);
    } else if (f->type == FRAME_STARTED && !has_exited && ++e->phases <= 2) {
        bool compiling = fields_number(f->payload, "compiling");
        allow_time(e, compiling ? e->limits->compile_timeout_ms : e->limits->timeout_ms);
    } else if (f->type == FRAME_EXITED && !has_exited && f->payload.size > 0) {
        take_exit(e, f->payload);
    } else if (f->type == FRAME_CHANGED && has_exited) {
        return file_list_add(&e->files, f->payload, err);
    } else if (frame_is_tree(f->type) && has_exited && e->exports) {
        caller_send(r->caller, f->type, f->payload);
    } else {
        return channel_fail_out_of_turn(f, err);
    }
    return true;
}

static size_t capture_limit(const caller *c, const resource_limits *limits)
{
    uint64_t asked = json_count(c->request, "capture");
    if (json_is_true(c->request, "stream"))
        return 0;
    return asked ? MIN(asked, limits->capture) : limits->capture;
}

/* Under gVisor, memory that the guest fails to hold back ends the guest too. */
static bool was_starved(const sandbox *s, const error *failure)
{
    backend *engine = s->spec.backend;
    return failure->code == ERROR_SANDBOX_LOST && s->stream->limits_vouched &&
           engine->ran_out_of_memory(engine, s->stream->id);
}

static bool perform(caller *c, const plan *p, channel *ch, error *err)
{
    const resource_limits *limits = &p->profile.limits;
    execution e = {
        .relay = {c, ch, on_frame, json_is_true(c->request, "inputs"), .stoppable = true},
        .limits = limits,
        .streams = json_is_true(c->request, "stream"),
        .exports = json_is_true(c->request, "export"),
        .outcome = {.out.limit = capture_limit(c, limits), .err.limit = capture_limit(c, limits)},
        .files = {.result = c->result},
    };
    e.is_cell = e.relay.behind_cells = json_is_true(c->request, "repl");
    if (!e.relay.awaits_tree)
        channel_send(ch, FRAME_TREE_END, (bytes){0});
    if (!json_is_true(c->request, "stdin"))
        channel_send(ch, FRAME_STDIN, (bytes){0});

    bool relayed = relay_run(&e.relay, err);
    make_way_for_cells(&e);
    bool running = e.started && e.outcome.exited.size == 0;
    e.outcome.overdue = e.relay.overdue && running && !e.relay.stopped;
    e.outcome.starved = !relayed && e.outcome.exited.size == 0 && was_starved(ch->sandbox, err);
    e.outcome.cancelled |= e.relay.stopped && !e.outcome.overflowed && e.outcome.exited.size == 0;
    bool judged =
        outcome_report(c, &e.outcome, limits, relayed || (e.relay.overdue && running), err);
    outcome_free(&e.outcome);
    return judged;
}

/* It goes ahead of the caller's own files. */
static void send_node_preload(channel *ch)
{
    scoped(buffer) entry = {0};
    tree_entry_write(&entry, &(tree_entry){.path = EGRESS_NODE_PRELOAD, .mode = 0644});
    channel_send(ch, FRAME_ENTRY, buffer_bytes(&entry));
    channel_send(ch, FRAME_CONTENT, egress_node_preload());
    channel_send(ch, FRAME_CONTENT, (bytes){0});
}

bool execution_run(caller *c, const plan *p, sandbox *s, const audit_subject *subject, bool reused,
                   error *err)
{
    scoped(strlist) added = {0};
    strlist_merge(&added, &p->env);
    owned(grant) *access = grant_new(&added, c, &p->profile, &p->extra_hosts, subject, err);
    if (!access)
        return false;

    scoped(buffer) fields = {0};
    bool in_session = subject->session != NULL, proxied = grant_is_open(access);
    put_settings(&fields, c, p, &added);
    fields_put_number(&fields, "proxy", proxied);
    fields_put_number(&fields, "reused", reused);
    if (!put_interpreter(&fields, c, p, s, &added, reused || in_session, err))
        return false;
    put_program(&fields, c, p);

    cJSON *enforced = cJSON_Duplicate(s->enforced, true);
    if (proxied)
        json_set_text(enforced, "network", "proxy");
    json_set_number(enforced, "timeout_ms", (double)p->profile.limits.timeout_ms);
    json_set(c->result, "enforced", enforced);

    owned(channel) *ch = channel_open(s, FRAME_RUN, buffer_bytes(&fields), err);
    if (!ch)
        return false;
    if (proxied)
        send_node_preload(ch);
    gateway_admit(&s->gateway, access);
    bool judged = perform(c, p, ch, err);
    gateway_dismiss(&s->gateway, take(access), in_session, c->result);
    return judged;
}
