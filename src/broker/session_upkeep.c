#include "base/clock.h"
#include "base/session_paths.h"
#include "broker/session_private.h"

enum { RETRY_MS = 30000, SLOT_PATIENCE_MS = 60000, CANCEL_CHECK_MS = 100 };

/* Called with the table's lock, which it lets go of meanwhile. A call that comes for the session
 * before the save has begun keeps it live. */
static bool evict(session *s, bool even_if_used, error *err)
{
    sessions *all = s->table;
    s->holders++;
    pthread_mutex_unlock(&all->lock);

    pthread_mutex_lock(&s->moving);
    pthread_mutex_lock(&all->lock);
    bool wanted = s->holders > 1 && !even_if_used;
    pthread_mutex_unlock(&all->lock);
    bool done = wanted || session_put_away(s, err) || err->code == ERROR_SESSION_LOST;
    /* The guest outlasts its stream, and the next broker recovers the files. */
    if (!done && even_if_used)
        session_set_sandbox(s, NULL);
    pthread_mutex_unlock(&s->moving);

    pthread_mutex_lock(&all->lock);
    s->retry_at = done ? 0 : clock_ms() + RETRY_MS;
    pthread_mutex_unlock(&all->lock);
    session_close(s);
    pthread_mutex_lock(&all->lock);
    return done;
}

static bool can_evict(const session *s)
{
    return s->sandbox && s->holders == 0 && clock_ms() >= s->retry_at;
}

static size_t count_slots(session **oldest, const sessions *all, const char *profile_name)
{
    size_t count = 0;
    session *s;
    *oldest = NULL;
    TAILQ_FOREACH (s, &all->held, link) {
        if (!s->has_slot || !text_equal(s->profile, profile_name))
            continue;
        count++;
        if (can_evict(s) && (!*oldest || s->last_used < (*oldest)->last_used))
            *oldest = s;
    }
    return count;
}

bool session_claim_slot(session *s, const profile *p, progress *waiter, error *err)
{
    sessions *all = s->table;
    uint64_t deadline = clock_ms() + SLOT_PATIENCE_MS;
    bool save_failed = false;
    LOCKED(&all->lock);
    for (session *oldest; count_slots(&oldest, all, p->name) >= p->session.max;) {
        if (oldest)
            save_failed |= !evict(oldest, false, err);
        else if (save_failed)
            return fail_context(err, "there is no room for another live session");
        else if (progress_cancelled(waiter))
            return fail(err, ERROR_CANCELLED, "cancelled");
        else if (clock_ms() < deadline)
            clock_wait(&all->changed, &all->lock, clock_ms() + CANCEL_CHECK_MS);
        else
            return fail(err, ERROR_OVERLOADED,
                        "every live session of profile %s is busy; try again, or raise session.max",
                        p->name);
    }
    free(s->profile);
    s->profile = xstrdup(p->name);
    s->idle_ms = p->session.idle_ms;
    s->last_used = clock_ms();
    s->has_slot = true;
    return true;
}

void sessions_save_idle(sessions *all)
{
    LOCKED(&all->lock);
    for (session *s = TAILQ_FIRST(&all->held); s && !all->broker->stopping;) {
        error ignored;
        if (can_evict(s) &&
            (clock_ms() - s->last_used >= s->idle_ms || !sandbox_check(s->sandbox, &ignored))) {
            evict(s, false, &ignored);
            s = TAILQ_FIRST(&all->held);
        } else {
            s = TAILQ_NEXT(s, link);
        }
    }
}

bool sessions_save_all(sessions *all, const char *principal, error *err)
{
    bool all_saved = true;
    LOCKED(&all->lock);
    for (session *s = TAILQ_FIRST(&all->held); s;) {
        if (!s->sandbox || (principal && !text_equal(s->principal, principal))) {
            s = TAILQ_NEXT(s, link);
            continue;
        }
        error problem;
        if (!evict(s, true, &problem)) {
            all_saved = false;
            *err = problem;
        }
        s = TAILQ_FIRST(&all->held);
    }
    return all_saved;
}

/* Opening a session is what deletes it once it has expired. */
static void tidy(strlist *in_use, sessions *all, const session_record *r)
{
    error ignored;
    session *s = session_open(all, r->principal, r->name, 0, &ignored);
    if (!s) {
        if (r->sandbox_id)
            strlist_add(in_use, r->sandbox_id);
        return;
    }
    pthread_mutex_lock(&s->moving);
    if (!s->sandbox)
        session_put_away(s, &ignored);
    if (s->record.sandbox_id)
        strlist_add(in_use, s->record.sandbox_id);
    pthread_mutex_unlock(&s->moving);
    session_close(s);
}

bool sessions_tidy(strlist *in_use, sessions *all)
{
    scoped(strlist) folders = {0};
    session_folders(&folders, all->broker->state_folder, NULL);
    bool all_read = true;
    strlist_each (folder, &folders) {
        scoped(session_record) r = {0};
        error problem;
        if (!session_record_read(&r, folder, &problem))
            all_read &= problem.code == ERROR_NOT_FOUND;
        else if (r.sandbox_id || session_record_has_expired(&r))
            tidy(in_use, all, &r);
    }
    return all_read;
}
