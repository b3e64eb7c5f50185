/* The order of writes is what keeps work safe. The record names a sandbox before any code runs in
 * it, and the sandbox is destroyed only after work.tar, and then the record, are on disk. */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/session_paths.h"
#include "broker/pool.h"
#include "broker/session_private.h"

bool session_plan(plan *out, session *s, caller *c, error *err)
{
    LOCKED(&s->moving);
    if (*s->damage.message) {
        *err = s->damage;
        return false;
    }
    bool fixed = s->binding.profile != NULL;
    if (!plan_make(out, c, fixed ? &s->binding : NULL, err))
        return false;
    session_binding_free(&s->binding);
    session_binding_copy(&s->binding, &out->binding);
    return true;
}

static const char *engine_of(const broker *b, const backend *engine)
{
    return engine == b->backends[BACKEND_DOCKER] ? b->engine.url : NULL;
}

/* The back end whose sandbox the record names. */
static backend *recorded_backend(const session *s, error *err)
{
    const broker *b = s->table->broker;
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        if (text_equal(b->backends[i]->name, s->record.backend) &&
            text_equal(engine_of(b, b->backends[i]), s->record.engine))
            return b->backends[i];
    fail(err, ERROR_SESSION,
         "session \"%s\" has its newest files in a container of %s; use that engine", s->name,
         s->record.engine ? s->record.engine : "another engine");
    return NULL;
}

static bool record_sandbox(session *s, const sandbox *box, error *err)
{
    pthread_mutex_lock(&s->table->lock);
    uint64_t idle_ms = s->sandbox ? clock_ms() - s->last_used : 0;
    session_record r = {
        .name = xstrdup(s->name),
        .principal = xstrdup(s->principal),
        .last_used = time(NULL) - (time_t)(idle_ms / 1000),
        .lost_at = box ? 0 : s->record.lost_at,
        .keep_ms = s->record.keep_ms,
        .disk_limit = s->record.disk_limit,
        .disk_bytes = s->disk_bytes,
    };
    pthread_mutex_unlock(&s->table->lock);
    session_binding_copy(&r.binding, &s->binding);
    if (box) {
        r.sandbox_id = xstrdup(box->stream->id);
        r.backend = xstrdup(box->spec.backend->name);
        r.engine = xstrdup(engine_of(box->broker, box->spec.backend));
    }

    bool written = session_record_write(&r, s->folder, err);
    session_record_free(written ? &s->record : &r);
    if (written)
        s->record = r;
    return written;
}

/* Programs in the background may have written since the last call. */
static bool save_files(session *s, sandbox *box, error *err)
{
    autofree char *path = session_archive_path(s->folder);
    if (!tarball_save(path, box, tarball_most_bytes(s->record.disk_limit), err))
        return false;
    LOCKED(&s->table->lock);
    s->disk_bytes = MIN(box->disk_bytes, s->record.disk_limit);
    return true;
}

/* A stream to the sandbox that the record names: its own while that lasts, else a new one. */
static sandbox *reach_files(session *s, error *err)
{
    if (s->sandbox && sandbox_check(s->sandbox, err))
        return sandbox_ref(s->sandbox);
    session_set_sandbox(s, NULL);

    backend *engine = recorded_backend(s, err);
    sandbox *box =
        engine ? sandbox_recover(s->table->broker, engine, s->record.sandbox_id, err) : NULL;
    if (box || err->code != ERROR_NOT_FOUND)
        return box;

    /* `keep` counts from now, since the session may have been in use until a moment ago. */
    if (!s->record.lost_at) {
        s->record.lost_at = time(NULL);
        session_record_write(&s->record, s->folder, err);
    }
    fail(err, ERROR_SESSION_LOST, "session \"%s\" has lost its container", s->name);
    return NULL;
}

static void leave_files(const session *s, sandbox *box)
{
    if (box == s->sandbox)
        sandbox_unref(box);
    else
        sandbox_end(box);
}

bool session_put_away(session *s, error *err)
{
    if (!s->record.sandbox_id)
        return true;
    sandbox *box = reach_files(s, err);
    if (!box)
        return false;

    bool saved = save_files(s, box, err) && record_sandbox(s, NULL, err);
    if (saved)
        sandbox_set_kept(box, false);
    leave_files(s, box);
    if (saved)
        session_set_sandbox(s, NULL);
    return saved ||
           fail_context(err, "cannot save session \"%s\", so its container is kept", s->name);
}

/* The loss is said once, in place of a call that would have run on older files or on none. */
static bool admit_loss(session *s, error *err)
{
    autofree char *path = session_archive_path(s->folder);
    struct stat archive;
    bool was_saved = stat(path, &archive) == 0;
    short_text since = format_time(s->record.last_used);
    if (!record_sandbox(s, NULL, err))
        return false;
    if (!was_saved)
        fail(err, ERROR_SESSION_LOST,
             "session \"%s\" lost its container, with all that it held since %s, and had no "
             "saved copy to restore; nothing ran, and the next call starts with an empty /work",
             s->name, since.text);
    else
        fail(err, ERROR_SESSION_LOST,
             "session \"%s\" lost its container, with all changes since %s; the files saved at %s "
             "are restored; nothing ran, so repeat the call",
             s->name, since.text, format_time(archive.st_mtime).text);
    s->loss = *err;
    s->loss_us = clock_us();
    return false;
}

static bool restore_files(bool *restored, const session *s, sandbox *box, error *err)
{
    autofree char *path = session_archive_path(s->folder);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    *restored = fd >= 0;
    if (fd < 0 ? errno == ENOENT || fail_errno(err, ERROR_IO, "cannot read it")
               : tarball_unpack(box, fd, err))
        return true;
    return fail_context(err, "cannot restore session \"%s\" from %s", s->name, path);
}

static bool bring_to_life(session *s, caller *c, plan *p, error *err)
{
    const profile *settings = &p->profile;
    if (!plan_resolve_image(p, c, err) || !session_claim_slot(s, settings, &c->progress, err))
        return false;

    owned(sandbox) *box = pool_take(c->broker->pool, &p->spec, settings->pool.size, true, c, err);
    bool restored, was_lost = s->record.lost_at != 0;
    s->record.keep_ms = settings->session.keep_ms;
    s->record.disk_limit = settings->limits.disk;
    if (!box || !restore_files(&restored, s, box, err) || !record_sandbox(s, box, err)) {
        session_set_sandbox(s, NULL);
        return false;
    }
    json_set_text(c->result, "session_state", restored ? "restored" : "new");
    if (was_lost)
        caller_warn(c, "session \"%s\" lost its last container, and goes on from %s", s->name,
                    restored ? "its last saved copy" : "an empty /work");
    session_set_sandbox(s, take(box));
    return sandbox_become_session(s->sandbox, settings->session.keep_ms, restored, err);
}

static bool is_shared(session *s)
{
    LOCKED(&s->table->lock);
    return s->holders > s->queued + 1;
}

sandbox *session_attach(session *s, caller *c, plan *p, error *err)
{
    LOCKED(&s->moving);
    if (!s->binding.profile)
        session_binding_copy(&s->binding, &p->binding);
    if (c->began_us <= s->loss_us) {
        *err = s->loss;
        return NULL;
    }
    if (session_fits(s, &p->spec)) {
        json_set_text(c->result, "session_state", "live");
        return sandbox_ref(s->sandbox);
    }

    /* An edited profile takes effect by moving the files to a sandbox of the new shape. */
    if (s->sandbox && sandbox_check(s->sandbox, err) && is_shared(s))
        fail(
            err, ERROR_SESSION,
            "the profile of session \"%s\" has changed; repeat the call once its others have ended",
            s->name);
    else if (session_put_away(s, err))
        return bring_to_life(s, c, p, err) ? sandbox_ref(s->sandbox) : NULL;
    else if (err->code == ERROR_SESSION_LOST)
        admit_loss(s, err);
    return NULL;
}

sandbox *session_reach_stranded(session *s, error *err)
{
    LOCKED(&s->moving);
    return s->record.sandbox_id && !s->sandbox ? reach_files(s, err) : NULL;
}

static bool copy_archive(const tar_output *out, int fd, error *err)
{
    static const char empty_archive[1024];
    if (fd < 0)
        return errno == ENOENT
                   ? out->write(out->context, (bytes){empty_archive, sizeof empty_archive}, err)
                   : fail_errno(err, ERROR_IO, "cannot read the saved session");
    scoped(buffer) piece = {0};
    for (ssize_t got; (got = buffer_read(&piece, fd, FRAME_CHUNK)) != 0;
         buffer_truncate(&piece, 0)) {
        if (got < 0)
            return fail_errno(err, ERROR_IO, "cannot read the saved session");
        if (!out->write(out->context, buffer_bytes(&piece), err))
            return false;
    }
    return true;
}

/* The lock is not held while the caller reads, so a slow one holds up no other call. */
bool session_export(session *s, const tar_output *out, error *err)
{
    pthread_mutex_lock(&s->moving);
    bool in_sandbox = s->record.sandbox_id != NULL;
    sandbox *box = in_sandbox ? reach_files(s, err) : NULL;
    bool borrowed = box == s->sandbox;
    if (in_sandbox && !box && err->code == ERROR_SESSION_LOST)
        admit_loss(s, err);
    uint64_t most = tarball_most_bytes(s->record.disk_limit);
    pthread_mutex_unlock(&s->moving);

    if (!in_sandbox) {
        autofree char *path = session_archive_path(s->folder);
        autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
        return copy_archive(out, fd, err);
    }
    bool packed = box && tarball_pack(out, box, most, err);
    if (box)
        (borrowed ? sandbox_unref : sandbox_end)(box);
    return packed;
}

bool session_delete(session *s, error *err)
{
    /* The record goes last: a session without its archive is only empty, while an archive without
     * its record would turn up in the next session of that name. */
    const broker *b = s->table->broker;
    autofree char *conversation = conversation_path(b->state_folder, s->name);
    if (text_equal(s->principal, b->user) && !folder_remove(AT_FDCWD, conversation))
        return fail_errno(err, ERROR_IO, "cannot remove %s", conversation);
    scoped(strlist) names = {0};
    folder_list(&names, s->lock, ".");
    strlist_each (name, &names)
        if (!text_equal(name, "session.json") && !folder_remove(s->lock, name))
            return fail_errno(err, ERROR_IO, "cannot remove %s/%s", s->folder, name);
    if (!folder_remove(s->lock, "session.json"))
        return fail_errno(err, ERROR_IO, "cannot remove %s", s->folder);

    session_record_free(&s->record);
    session_binding_free(&s->binding);
    s->damage = (error){0};
    LOCKED(&s->table->lock);
    s->disk_bytes = 0;
    return true;
}

bool session_remove(session *s, error *err)
{
    /* A save that is stuck on the sandbox holds `moving`, and ends with the stream. */
    pthread_mutex_lock(&s->table->lock);
    if (s->sandbox)
        sandbox_lose(s->sandbox, &(error){.message = "its session was removed"});
    pthread_mutex_unlock(&s->table->lock);

    LOCKED(&s->moving);
    session_set_sandbox(s, NULL);
    error ignored;
    backend *engine = s->record.sandbox_id ? recorded_backend(s, &ignored) : NULL;
    if (engine)
        engine->destroy(engine, s->record.sandbox_id);
    return session_delete(s, err);
}
