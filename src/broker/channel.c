#include "broker/channel.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "wire/fields.h"

/* On an empty window a guest may still finish a large frame, and empty the pipes of a REPL. */
#define MOST_OUTSTANDING (FRAME_WINDOW + 4 * MIB)
#define MOST_PATIENCE_US (CHANNEL_PATIENCE_MS * 1000ULL)
/* The slowest that a transfer may be is about 4 KB a second. */
enum { PATIENCE_US_PER_BYTE = 256 };

int channel_patience(const channel *c)
{
    return (int)(c->patience_us / 1000);
}

void channel_spend_patience(channel *c, uint64_t since_us)
{
    c->patience_us -= MIN(c->patience_us, clock_us() - since_us + 1);
}

void channel_renew_patience(channel *c)
{
    c->patience_us = MOST_PATIENCE_US;
}

static void earn_patience(channel *c, bytes moved)
{
    c->patience_us = MIN(c->patience_us + moved.size * PATIENCE_US_PER_BYTE, MOST_PATIENCE_US);
}

static channel *add_channel(sandbox *s, uint32_t id, error *err)
{
    int signal = eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC);
    if (signal < 0) {
        fail_errno(err, ERROR_OVERLOADED, "cannot open a channel to the sandbox");
        return NULL;
    }
    channel *c = NEW(channel);
    *c = (channel){.sandbox = sandbox_ref(s), .signal = signal, .window = FRAME_WINDOW};
    channel_renew_patience(c);
    LOCKED(&s->lock);
    c->id = id ? id : 2 * s->calls++ + 1;
    LIST_INSERT_HEAD(&s->channels, c, link);
    return c;
}

channel *channel_open(sandbox *s, frame_type type, bytes fields, error *err)
{
    channel *c = add_channel(s, 0, err);
    if (c)
        frame_put(&c->out, type, c->id, fields);
    return c;
}

channel *channel_accept(sandbox *s, uint32_t id, error *err)
{
    if (id != 0 && id % 2 == 0)
        return add_channel(s, id, err);
    fail(err, ERROR_PROTOCOL, "it opened a channel that is not its own");
    return NULL;
}

void channel_close(channel *c)
{
    sandbox *s = c->sandbox;
    if (!c->ended) {
        error ignored;
        frame_put(&c->out, FRAME_END, c->id, (bytes){0});
        channel_flush(c, &ignored);
    }
    pthread_mutex_lock(&s->lock);
    LIST_REMOVE(c, link);
    pthread_mutex_unlock(&s->lock);

    close_fd(&c->signal);
    buffer_free(&c->out);
    buffer_free(&c->in);
    buffer_free(&c->arrived);
    free(c);
    sandbox_unref(s);
}

void channel_send(channel *c, frame_type type, bytes payload)
{
    frame_put(&c->out, type, c->id, payload);
    earn_patience(c, payload);
    LOCKED(&c->sandbox->lock);
    c->window -= (int64_t)(FRAME_HEADER_SIZE + payload.size);
}

bool channel_has_room(channel *c)
{
    LOCKED(&c->sandbox->lock);
    return c->window > 0;
}

void channel_acknowledge(channel *c)
{
    if (c->owed < FRAME_CREDIT_STEP)
        return;
    frame_put_credit(&c->out, c->id, c->owed);
    LOCKED(&c->sandbox->lock);
    c->outstanding -= c->owed;
    c->owed = 0;
}

bool channel_flush(channel *c, error *err)
{
    bool written = c->out.size == 0 || sandbox_write(c->sandbox, buffer_bytes(&c->out), err);
    buffer_consume(&c->out, c->out.size);
    return written;
}

bool channel_collect(channel *c, error *err)
{
    eventfd_t ignored;
    eventfd_read(c->signal, &ignored);

    sandbox *s = c->sandbox;
    LOCKED(&s->lock);
    if (c->in.size == 0) {
        buffer spare = c->in;
        c->in = c->arrived;
        c->arrived = spare;
    }
    if (c->arrived.size > 0 || s->lost)
        eventfd_write(c->signal, 1);
    if (c->in.size > 0 || !s->lost)
        return true;
    *err = s->loss;
    return false;
}

bool channel_take(channel *c, frame *out)
{
    error ignored;
    if (c->ended || frame_take(out, &c->in, FROM_GUEST, &ignored) != FRAME_TAKEN)
        return false;
    c->owed += frame_cost(out);
    earn_patience(c, out->payload);
    c->ended = out->type == FRAME_END;
    return true;
}

static bool await_signal(channel *c, error *err)
{
    channel_acknowledge(c);
    if (!channel_flush(c, err))
        return false;
    uint64_t began = clock_us();
    poll(&(struct pollfd){c->signal, POLLIN, 0}, 1, channel_patience(c));
    channel_spend_patience(c, began);
    if (channel_patience(c) == 0)
        return channel_fail_silent(err);
    return channel_collect(c, err);
}

bool channel_fail_silent(error *err)
{
    return fail(
        err, ERROR_SANDBOX_BUSY,
        "the sandbox did not answer in %d s; programs in its background may be using all of "
        "its CPU or memory",
        CHANNEL_PATIENCE_MS / 1000);
}

bool channel_await(channel *c, frame *out, error *err)
{
    while (!channel_take(c, out))
        if (!await_signal(c, err))
            return false;
    return out->type != FRAME_END || fields_check(out->payload, err);
}

bool channel_await_room(channel *c, error *err)
{
    while (!channel_has_room(c)) {
        frame f;
        if (!await_signal(c, err))
            return false;
        if (channel_take(c, &f))
            return (f.type != FRAME_END || fields_check(f.payload, err)) &&
                   channel_fail_out_of_turn(&f, err);
    }
    return c->out.size < FRAME_CREDIT_STEP || channel_flush(c, err);
}

bool channel_fail_out_of_turn(const frame *f, error *err)
{
    return fail(err, ERROR_PROTOCOL, "the sandbox's guest sent %s out of turn",
                frame_name(f->type));
}

bool channel_await_end(channel *c, error *err)
{
    frame f;
    return channel_await(c, &f, err) && (c->ended || channel_fail_out_of_turn(&f, err));
}

/* A frame for a channel that has been closed crossed its END on the way. */
bool channels_deliver(sandbox *s, const frame *f, error *err)
{
    channel *c = LIST_FIRST(&s->channels);
    while (c && c->id != f->channel)
        c = LIST_NEXT(c, link);
    if (!c)
        return f->channel % 2 == 0 || f->channel / 2 < s->calls ||
               fail(err, ERROR_PROTOCOL, "%s came for a call that was never made",
                    frame_name(f->type));

    if (c->arrived.size == 0)
        eventfd_write(c->signal, 1);
    if (f->type == FRAME_CREDIT) {
        c->window = MIN(c->window + frame_credit(f), (int64_t)FRAME_WINDOW);
        return true;
    }
    c->outstanding += frame_cost(f);
    if (c->outstanding > MOST_OUTSTANDING)
        return fail(err, ERROR_PROTOCOL, "it overran a window");
    frame_put(&c->arrived, f->type, f->channel, f->payload);
    return true;
}

void channels_wake(sandbox *s)
{
    channel *c;
    LIST_FOREACH (c, &s->channels, link)
        eventfd_write(c->signal, 1);
}
