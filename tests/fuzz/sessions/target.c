/* A saved session: the same bytes as its session.json and as its work.tar. A buffer of frames
 * stands in for the guest. */
#include "fuzz.h"

#include "broker/channel.h"
#include "broker/session_record.h"
#include "broker/tarball.h"
#include "wire/tree.h"

#define MOST_BYTES MIB

static buffer guest;

STAND_IN(channel *, channel_open, UNUSED sandbox *s, UNUSED frame_type type, UNUSED bytes fields,
         UNUSED error *err)
{
    return NEW(channel);
}

STAND_IN(void, channel_close, channel *c)
{
    free(c);
}

STAND_IN(bool, channel_await_room, UNUSED channel *c, UNUSED error *err)
{
    return true;
}

STAND_IN(bool, channel_await_end, UNUSED channel *c, UNUSED error *err)
{
    return true;
}

STAND_IN(void, channel_send, UNUSED channel *c, frame_type type, bytes payload)
{
    error err;
    tree_entry entry;
    if (type == FRAME_ENTRY) {
        require(tree_entry_read(&entry, payload, &err) && tree_path_is_clean(entry.path));
        require(entry.type != ENTRY_HARD_LINK || tree_path_is_clean(entry.target));
        require(entry.type != ENTRY_LINK || *entry.target);
    }
    frame_put(&guest, type, 1, payload);
    require(guest.size <= 2 * MOST_BYTES);
}

STAND_IN(bool, channel_await, UNUSED channel *c, frame *out, error *err)
{
    require(frame_take(out, &guest, FROM_GUEST, err) == FRAME_TAKEN);
    return true;
}

static bool collect(void *archive, bytes data, UNUSED error *err)
{
    buffer_append(archive, data.data, data.size);
    return true;
}

/* What passes the check can be restored, and what is then saved passes it again. */
static void check_archive(bytes input)
{
    error err;
    autoclose int fd = fuzz_open(input);
    if (!tarball_check(fd, MOST_BYTES, &err))
        return;
    require(tarball_unpack(NULL, fd, &err));

    scoped(buffer) saved = {0};
    require(tarball_pack(&(tar_output){collect, &saved}, NULL, GIB, &err));
    autoclose int again = fuzz_open(buffer_bytes(&saved));
    require(tarball_check(again, MOST_BYTES, &err));
    buffer_free(&guest);
}

static void check_record(bytes input)
{
    error err;
    fuzz_write("session.json", input);
    scoped(session_record) r = {0}, again = {0};
    if (!session_record_read(&r, fuzz_folder(), &err)) {
        require(err.code == ERROR_SESSION);
        return;
    }
    require(session_record_write(&r, fuzz_folder(), &err));
    require(session_record_read(&again, fuzz_folder(), &err));
    require(text_equal(r.binding.profile, again.binding.profile));
    require(r.binding.overrides.count == again.binding.overrides.count);
    require(session_record_has_expired(&r) <= session_record_has_expired(&again));
}

void fuzz(bytes input)
{
    check_archive(input);
    check_record(input);
}
