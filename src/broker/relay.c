#include "broker/relay.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "wire/fields.h"

enum { STOP_PATIENCE_MS = 5000 };

void relay_stop(relay *r)
{
    if (r->stopped)
        return;
    r->stopped = true;
    r->behind_cells = false;
    r->deadline = clock_ms() + STOP_PATIENCE_MS;
    frame_put(&r->channel->out, FRAME_CANCEL, r->channel->id, (bytes){0});
}

static bool pass_to_guest(relay *r, error *err)
{
    for (frame f; channel_has_room(r->channel) && caller_take(r->caller, &f);) {
        bool in_turn = r->awaits_tree ? frame_is_tree(f.type)
                                      : f.type == FRAME_STDIN || f.type == FRAME_RESIZE;
        if (!in_turn)
            return fail(err, ERROR_PROTOCOL, "the front end sent %s out of turn",
                        frame_name(f.type));
        r->awaits_tree &= f.type != FRAME_TREE_END;
        channel_send(r->channel, f.type, f.payload);
    }
    /* Credit goes back only as fast as the caller reads. */
    if (r->caller->out.size < FRAME_CHUNK)
        channel_acknowledge(r->channel);
    return channel_flush(r->channel, err);
}

static bool take_end(const relay *r, bytes fields, error *err)
{
    /* A recovered sandbox has no spec, and its figure is of no use. */
    uint64_t most = r->channel->sandbox->spec.confinement.limits.disk;
    if (most > 0)
        json_set_number(r->caller->result, "disk_bytes",
                        (double)MIN(fields_number(fields, "disk"), most));
    return fields_check(fields, err) &&
           (!r->owes_tree ||
            fail(err, ERROR_PROTOCOL, "the sandbox's guest left its files unfinished"));
}

static bool pass_to_caller(relay *r, error *err)
{
    if (!channel_collect(r->channel, err))
        return false;
    for (frame f; channel_take(r->channel, &f);) {
        if (frame_is_tree(f.type))
            r->owes_tree = f.type != FRAME_TREE_END;
        if (!(f.type == FRAME_END ? take_end(r, f.payload, err) : r->on_frame(r, &f, err)))
            return false;
    }
    return true;
}

static bool awaits_caller(const relay *r)
{
    return r->caller->out.size > 0 || (r->awaits_tree && channel_has_room(r->channel));
}

/* Silence counts against the guest only while it is not waiting for the caller or another cell. */
static int patience(const relay *r)
{
    if (r->deadline)
        return clock_timeout(r->deadline);
    if (r->stopped && r->caller->broker->stopping)
        return MIN(STOP_PATIENCE_MS, channel_patience(r->channel));
    if (awaits_caller(r))
        return -1;
    int for_cells = r->behind_cells
                        ? clock_timeout(r->channel->sandbox->cell_deadline + CHANNEL_PATIENCE_MS)
                        : 0;
    return MAX(channel_patience(r->channel), MIN(for_cells, CHANNEL_PATIENCE_MS));
}

static bool await_either(relay *r, error *err)
{
    caller *c = r->caller;
    bool cancelled = c->hung_up || c->broker->stopping;
    short events =
        (short)((cancelled ? 0 : POLLRDHUP | (channel_has_room(r->channel) ? POLLIN : 0)) |
                (c->out.size > 0 ? POLLOUT : 0));
    struct pollfd watched[] = {
        {c->fd, events, 0},
        {r->channel->signal, POLLIN, 0},
        {cancelled ? -1 : c->broker->stop_signal, POLLIN, 0},
    };
    int timeout = patience(r);
    uint64_t began = clock_us();
    r->overdue = timeout == 0 || (poll(watched, COUNT(watched), timeout) == 0 && !r->behind_cells);
    if (timeout >= 0 && !r->deadline)
        channel_spend_patience(r->channel, began);
    if (r->overdue)
        return channel_fail_silent(err);

    c->gone |= (watched[0].revents & (POLLHUP | POLLERR)) != 0;
    c->hung_up |= c->gone || (watched[0].revents & POLLRDHUP);
    if (!c->hung_up && (watched[0].revents & POLLIN))
        caller_receive(c);
    return !watched[1].revents || pass_to_caller(r, err);
}

bool relay_run(relay *r, error *err)
{
    caller *c = r->caller;
    caller_send(c, FRAME_PROCEED, (bytes){0});
    while (!r->channel->ended) {
        caller_flush(c);
        if (c->hung_up || c->broker->stopping) {
            if (c->gone || !r->stoppable)
                return caller_fail_cancelled(c, err);
            relay_stop(r);
        }
        if (!pass_to_guest(r, err) || (!c->gone && !await_either(r, err)))
            return false;
    }
    return true;
}
