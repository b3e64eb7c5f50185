#include "broker/lease.h"

#include <poll.h>

#include "broker/capacity.h"
#include "broker/channel.h"
#include "broker/pool.h"
#include "wire/fields.h"

/* Destroying a container takes both cores of a small machine, so the caller gets to exit first. */
enum { FAREWELL_MS = 5 };

bool lease_plan(lease *out, caller *c, session_access access, error *err)
{
    out->caller = c;
    const char *name = json_string(c->request, "session");
    if (!name)
        return plan_make(&out->plan, c, NULL, err);

    json_set_text(c->result, "session", name);
    out->session = session_hold(c, name, access, err);
    return out->session && session_plan(&out->plan, out->session, c, err);
}

/* A held sandbox never passes to another principal, nor a kept build to another program. */
static sha256_digest heir(const caller *c, bool same_program)
{
    autofree char *command = json_format(json_get(c->request, "command"));
    autofree char *text =
        xformat("%s %s %s", same_program ? sha256_of(buffer_bytes(&c->code)).hex : "",
                same_program ? command : "", caller_principal(c));
    return sha256_of(bytes_of(text));
}

static bool may_inherit(const caller *c)
{
    return text_equal(c->heir.hex, heir(c, false).hex) ||
           text_equal(c->heir.hex, heir(c, true).hex);
}

static bool acquire_single_use(lease *l, error *err)
{
    caller *c = l->caller;
    plan *p = &l->plan;
    owned(sandbox) *held = take(c->held);
    error ignored;
    if (held && may_inherit(c) && spec_equal(&held->spec, &p->spec) &&
        sandbox_check(held, &ignored)) {
        l->sandbox = take(held);
        l->reused = true;
        return true;
    }
    l->reused = json_is_true(c->request, "hold");
    /* One that is held for the rest of a batch will not be asked for again. */
    bool recurring = !l->reused || json_is_true(c->request, "keep_build");
    l->sandbox = pool_take(c->broker->pool, &p->spec, p->profile.pool.size, recurring, c, err);
    return l->sandbox != NULL;
}

/* A queued call does not keep its session live: the calls ahead of it may need that room. */
static bool await_turn(lease *l, error *err)
{
    if (l->session)
        session_count_queued(l->session, 1);
    l->turn = capacity_await(l->caller, &l->plan, l->session, err);
    if (l->session)
        session_count_queued(l->session, -1);
    return l->turn != NULL;
}

static bool prepare(lease *l, error *err)
{
    const profile *settings = &l->plan.profile;
    if (!l->session && settings->tier == TIER_SESSION)
        return fail(err, ERROR_USAGE, "profile %s gives each user a session; name one%s",
                    settings->name, caller_remedy(l->caller, " with --session"));
    return (l->session && session_fits(l->session, &l->plan.spec)) ||
           capacity_resolve(&l->plan, l->caller, err);
}

bool lease_acquire(lease *l, error *err)
{
    if (!prepare(l, err) || !await_turn(l, err))
        return false;
    if (l->session)
        l->sandbox = session_attach(l->session, l->caller, &l->plan, err);
    if (l->session ? !l->sandbox : !acquire_single_use(l, err))
        return false;

    cJSON *result = l->caller->result;
    bool was_live = text_equal(json_string(result, "session_state"), "live");
    json_set_text(result, "sandbox_id", l->sandbox->stream->id);
    json_set_bool(result, "warm", l->sandbox->warm || was_live);
    return true;
}

void lease_free(lease *l)
{
    caller *c = l->caller;
    turn_disown(&l->turn);
    if (l->session) {
        if (l->sandbox)
            sandbox_unref(l->sandbox);
        session_release(l->session, c->result);
    } else if (l->sandbox) {
        bool holds = l->sound && json_is_true(c->request, "hold");
        *(holds ? &c->held : &c->spent) = l->sandbox;
        if (holds)
            c->heir = heir(c, json_is_true(c->request, "keep_build"));
    }
    plan_free(&l->plan);
}

static bool reset(sandbox *s, bool keep_build)
{
    scoped(buffer) fields = {0};
    fields_put_number(&fields, "keep_build", keep_build);
    fields_put_text(&fields, "boot", fields_text(buffer_bytes(&s->spec.boot), "key"));
    error ignored;
    owned(channel) *ch = channel_open(s, FRAME_RESET, buffer_bytes(&fields), &ignored);
    s->warm = true;
    return ch && channel_await_end(ch, &ignored);
}

void lease_settle(caller *c)
{
    if (c->held && !reset(c->held, json_is_true(c->request, "keep_build")))
        sandbox_end(take(c->held));
    if (c->spent) {
        if (!c->hung_up)
            poll(&(struct pollfd){c->fd, POLLIN, 0}, 1, FAREWELL_MS);
        sandbox_end(take(c->spent));
    }
}
