#include "base/file.h"
#include "base/units.h"
#include "broker/lease.h"
#include "broker/operations.h"
#include "broker/tarball.h"

bool operation_session_ls(caller *c, error *err)
{
    (void)err;
    json_set(c->result, "sessions", sessions_list(c));
    return true;
}

bool operation_session_put_away(caller *c, error *err)
{
    sessions *all = c->broker->sessions;
    return !all || sessions_save_all(all, caller_principal(c), err);
}

static session *hold_named(caller *c, error *err)
{
    const char *name = json_string(c->request, "session");
    json_set_text(c->result, "session", name);
    return session_hold(c, name ? name : "", SESSION_EXISTING, err);
}

bool operation_session_rm(caller *c, error *err)
{
    session *s = hold_named(c, err);
    if (!s)
        return false;
    bool removed = session_remove(s, err);
    session_release(s, NULL);
    return removed;
}

static bool send_as_stdout(void *context, bytes data, error *err)
{
    caller_send(context, FRAME_STDOUT, data);
    return caller_drain(context, err);
}

bool operation_session_save(caller *c, error *err)
{
    session *s = hold_named(c, err);
    if (!s)
        return false;
    caller_send(c, FRAME_PROCEED, (bytes){0});
    bool exported = session_export(s, &(tar_output){send_as_stdout, c}, err);
    session_release(s, NULL);
    return exported;
}

static bool spool_stdin(int fd, caller *c, uint64_t most, error *err)
{
    caller_send(c, FRAME_PROCEED, (bytes){0});
    if (!caller_drain(c, err))
        return false;
    frame f;
    for (uint64_t size = 0; caller_await(c, &f, err); size += f.payload.size) {
        if (f.type != FRAME_STDIN || f.payload.size == 0)
            return true;
        if (size > most)
            return fail(err, ERROR_TOO_LARGE, "the archive is larger than %s; raise --disk",
                        format_size(most).text);
        if (!file_write_all(fd, f.payload))
            return fail_errno(err, ERROR_IO, "cannot hold the archive in %s",
                              c->broker->state_folder);
    }
    return false;
}

/* The whole archive is read through before any of it is unpacked, so a bad one changes nothing. */
bool operation_session_load(caller *c, error *err)
{
    scoped(lease) l = {0};
    if (!json_string(c->request, "session"))
        return fail(err, ERROR_USAGE, "name the session to load into");
    if (!lease_plan(&l, c, SESSION_CREATE, err))
        return false;

    autoclose int spool = file_open_spool(c->broker->state_folder);
    if (spool < 0)
        return fail_errno(err, ERROR_IO, "cannot hold the archive in %s", c->broker->state_folder);
    uint64_t most = tarball_most_bytes(l.plan.profile.limits.disk);
    return spool_stdin(spool, c, most, err) && tarball_check(spool, most, err) &&
           lease_acquire(&l, err) && tarball_unpack(l.sandbox, spool, err);
}
