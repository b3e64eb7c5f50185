#include "broker/rehearsal.h"

#include "base/clock.h"
#include "broker/channel.h"
#include "wire/fields.h"

/* For each of compiling and running. */
enum { PHASE_MS = 10000 };

static bool run_sample(sandbox *s, error *err)
{
    scoped(buffer) fields = {0};
    buffer_append(&fields, s->spec.rehearsal.data, s->spec.rehearsal.size);
    fields_put_number(&fields, "compile_timeout_ms", PHASE_MS);
    fields_put_number(&fields, "timeout_ms", PHASE_MS);
    fields_put_number(&fields, "reused", true);
    owned(channel) *ch = channel_open(s, FRAME_RUN, buffer_bytes(&fields), err);
    if (!ch)
        return false;
    channel_send(ch, FRAME_TREE_END, (bytes){0});
    channel_send(ch, FRAME_STDIN, (bytes){0});

    uint64_t deadline = clock_ms() + CHANNEL_PATIENCE_MS;
    for (frame f; !ch->ended;) {
        if (!channel_await(ch, &f, err))
            return ch->ended;
        if (clock_ms() > deadline)
            return channel_fail_silent(err);
    }
    return true;
}

bool rehearse(sandbox *s, error *err)
{
    if (s->spec.rehearsal.size == 0 || !fields_number(buffer_bytes(&s->facts), "own_cache"))
        return true;
    owned(channel) *wipe =
        run_sample(s, err) ? channel_open(s, FRAME_RESET, (bytes){0}, err) : NULL;
    return wipe && channel_await_end(wipe, err);
}
