#include "guest/channel.h"

#include <sys/statvfs.h>

#include "base/resources.h"
#include "wire/fields.h"

void *channel_open(guest *g, uint32_t id, const channel_kind *kind, size_t size)
{
    channel *c = xcalloc(1, size);
    *c = (channel){.guest = g, .kind = kind, .id = id, .window = FRAME_WINDOW};
    TAILQ_INSERT_TAIL(&g->channels, c, link);
    return c;
}

void channel_end(channel *c, const error *err)
{
    scoped(buffer) fields = {0};
    if (err)
        fields_put_error(&fields, err);
    struct statvfs work;
    if (statvfs(SANDBOX_WORK, &work) == 0)
        fields_put_number(&fields, "disk",
                          (uint64_t)(work.f_blocks - work.f_bfree) * work.f_frsize);
    channel_send(c, FRAME_END, buffer_bytes(&fields));
    c->ended = true;
}

void channel_send(channel *c, frame_type type, bytes payload)
{
    frame_put(&c->guest->out, type, c->id, payload);
    c->window -= (int64_t)(FRAME_HEADER_SIZE + payload.size);
}

bool channel_has_room(const channel *c)
{
    return c->window > 0;
}

ssize_t channel_send_read(channel *c, frame_type type, int fd)
{
    ssize_t got = frame_put_read(&c->guest->out, type, c->id, fd, FRAME_CHUNK);
    if (got > 0)
        c->window -= FRAME_HEADER_SIZE + got;
    return got;
}

void channel_send_tree(channel *c, tree_source *source)
{
    buffer *out = &c->guest->out;
    while (channel_has_room(c) && !tree_source_done(source)) {
        error err;
        size_t before = out->size;
        if (!tree_source_next(source, out, c->id, &err)) {
            channel_end(c, &err);
            return;
        }
        c->window -= (int64_t)(out->size - before);
    }
    if (tree_source_done(source))
        channel_end(c, NULL);
}

void channel_acknowledge(channel *c, size_t cost)
{
    c->owed += cost;
    if (c->owed >= FRAME_CREDIT_STEP) {
        frame_put_credit(&c->guest->out, c->id, c->owed);
        c->owed = 0;
    }
}

void inflow_add(inflow *flow, const frame *f)
{
    buffer_append(&flow->waiting, f->payload.data, f->payload.size);
    flow->unacknowledged += frame_cost(f);
    flow->ended |= f->payload.size == 0;
}

bool inflow_advance(inflow *flow, channel *c, int fd)
{
    if (!buffer_flush(&flow->waiting, fd)) {
        buffer_truncate(&flow->waiting, 0);
        flow->unread = true;
    }
    if (flow->waiting.size > 0)
        poller_ready(&c->guest->poller, fd, POLLOUT);

    channel_acknowledge(c, flow->unacknowledged - flow->waiting.size);
    flow->unacknowledged = flow->waiting.size;
    return flow->ended && flow->waiting.size == 0;
}

void channels_deliver(guest *g, const frame *f)
{
    channel *c = TAILQ_FIRST(&g->channels);
    while (c && (c->id != f->channel || c->ended))
        c = TAILQ_NEXT(c, link);
    if (!c)
        return;

    if (f->type == FRAME_CREDIT)
        c->window += frame_credit(f);
    else if (f->type == FRAME_END)
        c->ended = true;
    else if (c->kind->receive)
        c->kind->receive(c, f);
}

void channels_advance(guest *g)
{
    for (channel *c = TAILQ_FIRST(&g->channels), *next; c; c = next) {
        if (!c->ended && c->kind->advance)
            c->kind->advance(c);
        next = TAILQ_NEXT(c, link);
        if (c->ended) {
            TAILQ_REMOVE(&g->channels, c, link);
            if (c->kind->release)
                c->kind->release(c);
            free(c);
            poller_again(&g->poller);
        }
    }
}

void channels_abandon(guest *g)
{
    channel *c;
    TAILQ_FOREACH (c, &g->channels, link)
        c->ended = true;
    channels_advance(g);
}
