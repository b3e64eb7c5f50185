#include "broker/sandbox.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "broker/channel.h"
#include "broker/enforced.h"
#include "broker/guest_frame.h"
#include "wire/fields.h"

enum { PATIENCE_MS = 30000 };
/* What an idle sandbox is taken to cost where its guest cannot tell. */
#define USUAL_FOOTPRINT (8 * MIB)

sandbox *sandbox_ref(sandbox *s)
{
    LOCKED(&s->lock);
    s->references++;
    return s;
}

static void *destroy(void *argument)
{
    sandbox *s = argument;
    autofree char *id = xstrdup(s->stream->id);
    s->stream->close(s->stream);
    backend *engine = s->spec.backend;
    if (!s->lingers && engine->await_exit)
        engine->await_exit(engine, id);
    if (!s->keep)
        engine->destroy(engine, id);

    roster_remove(s->entry);
    sandbox_spec_free(&s->spec);
    gateway_free(&s->gateway);
    cJSON_Delete(s->enforced);
    buffer_free(&s->facts);
    strlist_free(&s->boots);
    free(s);
    return NULL;
}

void sandbox_unref(sandbox *s)
{
    pthread_mutex_lock(&s->lock);
    bool last = --s->references == 0;
    pthread_mutex_unlock(&s->lock);

    error ignored;
    if (last && !thread_spawn(destroy, s, &ignored))
        destroy(s);
}

void sandbox_end(sandbox *s)
{
    error ignored;
    s->broker->mishaps += !sandbox_check(s, &ignored);
    shutdown(s->stream->fd, SHUT_RDWR);
    sandbox_unref(s);
}

bool sandbox_check(sandbox *s, error *err)
{
    LOCKED(&s->lock);
    if (s->lost)
        *err = s->loss;
    return !s->lost;
}

void sandbox_lose(sandbox *s, const error *cause)
{
    LOCKED(&s->lock);
    shutdown(s->stream->fd, SHUT_RDWR);
    if (!s->lost && cause->code == ERROR_CONFINEMENT)
        s->loss = *cause;
    else if (!s->lost && cause->code == ERROR_PROTOCOL)
        fail(&s->loss, ERROR_PROTOCOL, "the sandbox's guest broke the protocol: %s",
             cause->message);
    else if (!s->lost)
        fail(&s->loss, ERROR_SANDBOX_LOST, "the sandbox was lost: %s",
             *cause->message
                 ? cause->message
                 : "it was removed, its engine stopped, or the code used up its memory");
    s->lost = true;
    channels_wake(s);
    pthread_cond_broadcast(&s->changed);
}

static bool sort_frame(sandbox *s, const frame *f, error *err)
{
    if (!guest_frame_check(f, err))
        return false;
    if (f->type == FRAME_CONNECT)
        return gateway_accept(s, f->channel, err);
    if (f->type == FRAME_END && f->channel % 2 == 1)
        s->disk_bytes = fields_number(f->payload, "disk");

    LOCKED(&s->lock);
    if (f->channel != 0)
        return channels_deliver(s, f, err);
    if (f->type == FRAME_READY && s->facts.size == 0 && f->payload.size > 0) {
        buffer_append(&s->facts, f->payload.data, f->payload.size);
    } else if (f->type == FRAME_BOOTED) {
        uint64_t memory = fields_number(f->payload, "memory");
        if (!s->booted && memory <= s->spec.confinement.limits.memory)
            s->footprint = memory;
        s->booted = true;
    } else {
        return fail(err, ERROR_PROTOCOL, "%s came out of turn", frame_name(f->type));
    }
    pthread_cond_broadcast(&s->changed);
    return true;
}

/* Never writes and never waits for a caller, so no call can hold up another. */
static void *read_stream(void *argument)
{
    sandbox *s = argument;
    scoped(buffer) in = {0};
    error cause = {0};
    frame_status status = FRAME_INCOMPLETE;
    while (status == FRAME_INCOMPLETE && s->stream->read(s->stream, &in, &cause)) {
        frame f;
        while ((status = frame_take(&f, &in, FROM_GUEST, &cause)) == FRAME_TAKEN &&
               sort_frame(s, &f, &cause))
            continue;
    }
    if (status == FRAME_INVALID)
        cause.code = ERROR_PROTOCOL;
    sandbox_lose(s, &cause);
    sandbox_unref(s);
    return NULL;
}

static bool has_facts(const sandbox *s)
{
    return s->facts.size > 0;
}

static bool has_booted(const sandbox *s)
{
    return s->booted || s->boots.count == 0;
}

static bool never(const sandbox *s)
{
    (void)s;
    return false;
}

static bool await(sandbox *s, bool (*condition)(const sandbox *), error *err)
{
    uint64_t deadline = clock_ms() + PATIENCE_MS;
    LOCKED(&s->lock);
    while (!condition(s) && !s->lost)
        if (!clock_wait(&s->changed, &s->lock, deadline))
            return fail(err, ERROR_SANDBOX_LOST,
                        "the sandbox did not answer in %d s; is the machine overloaded?",
                        PATIENCE_MS / 1000);
    if (!condition(s))
        *err = s->loss;
    return condition(s);
}

static bool fail_write(sandbox *s, error *err)
{
    if (errno == EAGAIN) {
        fail(err, ERROR_SANDBOX_LOST, "it has stopped reading");
        sandbox_lose(s, err);
    }
    /* Why a stream has ended is for its reader to say, who has yet to take the last words. */
    shutdown(s->stream->fd, SHUT_RDWR);
    return await(s, never, err);
}

bool sandbox_write(sandbox *s, bytes frames, error *err)
{
    LOCKED(&s->writing);
    while (frames.size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(s->stream->fd, frames.data, frames.size));
        if (written < 0)
            return fail_write(s, err);
        frames = (bytes){frames.data + written, frames.size - (size_t)written};
    }
    return true;
}

static bool send_frame(sandbox *s, frame_type type, bytes payload, error *err)
{
    scoped(buffer) out = {0};
    frame_put(&out, type, 0, payload);
    return sandbox_write(s, buffer_bytes(&out), err);
}

/* Where `pip install` puts commands for a user who cannot write to the root. */
static void add_user_programs(strlist *env)
{
    const char *base = strlist_get(env, "PYTHONUSERBASE");
    autofree char *path =
        xformat("%s:%s/bin", strlist_get(env, "PATH"), base ? base : SANDBOX_HOME "/.local");
    strlist_set(env, "PATH", path);
}

static bool greet(sandbox *s, error *err)
{
    scoped(strlist) env = {0};
    strlist_set(&env, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    strlist_merge(&env, &s->stream->env);
    strlist_merge(&env, &s->spec.env);
    /* A name in commands.allow must never resolve to something that the code can write. */
    if (!fields_number(buffer_bytes(&s->spec.hello), "restricted"))
        add_user_programs(&env);

    scoped(buffer) hello = {0};
    fields_put_number(&hello, "version", WIRE_VERSION);
    fields_put_list(&hello, "env", &env);
    buffer_append(&hello, s->spec.hello.data, s->spec.hello.size);
    if (!send_frame(s, FRAME_HELLO, buffer_bytes(&hello), err) || !await(s, has_facts, err))
        return false;

    bytes facts = buffer_bytes(&s->facts);
    if (fields_number(facts, "version") != WIRE_VERSION)
        return fail(err, ERROR_PROTOCOL, "the sandbox's guest is of another version of ctrun");
    return fields_check(facts, err);
}

static sandbox *adopt_stream(broker *b, const sandbox_spec *spec, roster_entry *entry,
                             guest_link *stream, bool keep, error *err)
{
    if (!stream) {
        roster_remove(entry);
        b->mishaps++;
        return NULL;
    }
    roster_name(entry, stream->id);
    owned(sandbox) *s = NEW(sandbox);
    *s = (sandbox){
        .broker = b,
        .entry = entry,
        .stream = stream,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .booting = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .gateway.lock = PTHREAD_MUTEX_INITIALIZER,
        .references = 2,
        .footprint = USUAL_FOOTPRINT,
        .keep = keep,
        .lingers = keep,
    };
    spec_copy(&s->spec, spec);
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    setsockopt(stream->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

    if (!thread_spawn(read_stream, s, err)) {
        s->references--;
        return NULL;
    }
    return greet(s, err) ? take(s) : NULL;
}

sandbox *sandbox_start(broker *b, const sandbox_spec *spec, error *err)
{
    roster_entry *entry = roster_add(b->roster);
    guest_link *stream = spec->backend->start(spec->backend, &spec->confinement, err);
    owned(sandbox) *s = adopt_stream(b, spec, entry, stream, false, err);
    if (!s)
        return NULL;
    s->enforced = enforced_check(spec, buffer_bytes(&s->facts), stream->limits_vouched, err);
    return s->enforced ? take(s) : NULL;
}

sandbox *sandbox_recover(broker *b, backend *engine, const char *id, error *err)
{
    guest_link *stream = engine->recover(engine, id, err);
    if (!stream)
        return NULL;
    return adopt_stream(b, &(sandbox_spec){.backend = engine}, roster_add(b->roster), stream, true,
                        err);
}

void sandbox_set_kept(sandbox *s, bool kept)
{
    LOCKED(&s->lock);
    s->keep = kept;
    s->lingers |= kept;
}

bool sandbox_become_session(sandbox *s, uint64_t keep_ms, bool restored, error *err)
{
    sandbox_set_kept(s, true);
    scoped(buffer) fields = {0};
    fields_put_number(&fields, "keep_ms", keep_ms);
    fields_put_number(&fields, "restored", restored);
    return send_frame(s, FRAME_KEEP, buffer_bytes(&fields), err);
}

bool sandbox_boot(sandbox *s, bytes boot, error *err)
{
    const char *key = fields_text(boot, "key");
    if (!key)
        return true;

    LOCKED(&s->booting);
    if (strlist_has(&s->boots, key))
        return true;
    strlist_add(&s->boots, key);
    return send_frame(s, FRAME_BOOT, boot, err);
}

bool sandbox_await_booted(sandbox *s, error *err)
{
    if (!await(s, has_booted, err))
        return false;
    /* The pool adds up footprints, so none may change after this. */
    LOCKED(&s->lock);
    s->booted = true;
    return true;
}
