#include <sys/param.h>

#include "base/clock.h"
#include "base/session_paths.h"
#include "broker/session_private.h"

/* A save that failed at once, as on a full disk, is tried again soon; one that hung, much later. */
enum { SHORTEST_RETRY_MS = 1000, LONGEST_RETRY_MS = 30000, RETRY_FACTOR = 20 };
enum { SLOT_PATIENCE_MS = 60000, CANCEL_CHECK_MS = 100, MOST_SAVERS = 64 };

/* Called with the table's lock, which it lets go of meanwhile. A call that comes for the session
 * before the save has begun keeps it live. */
static bool evict(session *s, bool even_if_used, error *err)
{
    sessions *all = s->table;
    s->holders++;
    pthread_mutex_unlock(&all->lock);

    uint64_t began = clock_ms();
    pthread_mutex_lock(&s->moving);
    pthread_mutex_lock(&all->lock);
    bool wanted = s->holders > s->queued + 1 && !even_if_used;
    pthread_mutex_unlock(&all->lock);
    bool done = wanted || session_put_away(s, err) || err->code == ERROR_SESSION_LOST;
    /* The guest outlasts its stream, and the next broker recovers the files. */
    if (!done && even_if_used)
        session_set_sandbox(s, NULL);
    pthread_mutex_unlock(&s->moving);

    pthread_mutex_lock(&all->lock);
    uint64_t pause = SHORTEST_RETRY_MS + RETRY_FACTOR * (clock_ms() - began);
    s->retry_at = done ? 0 : clock_ms() + MIN(pause, LONGEST_RETRY_MS);
    s->saver = NULL;
    pthread_mutex_unlock(&all->lock);
    session_close(s);
    pthread_mutex_lock(&all->lock);
    return done;
}

static bool can_evict(const session *s)
{
    return s->sandbox && s->holders == s->queued && clock_ms() >= s->retry_at;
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

void session_count_queued(session *s, int change)
{
    LOCKED(&s->table->lock);
    s->queued += (unsigned)change;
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

typedef struct {
    sessions *all;
    const char *principal;
    bool failed;
    error *err;
} saving;

static session *next_to_save(const saving *job)
{
    session *s;
    TAILQ_FOREACH (s, &job->all->held, link)
        if (s->sandbox && s->saver != job &&
            (!job->principal || text_equal(s->principal, job->principal)))
            return s;
    return NULL;
}

static void *save_some(void *argument)
{
    saving *job = argument;
    LOCKED(&job->all->lock);
    for (session *s; (s = next_to_save(job));) {
        s->saver = job;
        error problem;
        if (!evict(s, true, &problem)) {
            job->failed = true;
            *job->err = problem;
        }
    }
    return NULL;
}

/* Side by side, so that guests which do not answer are waited for once, not one after another. */
bool sessions_save_all(sessions *all, const char *principal, error *err)
{
    saving job = {all, principal, .err = err};
    pthread_t helpers[MOST_SAVERS];
    size_t started = 0, wanted = MIN(sessions_live_count(all), COUNT(helpers));
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, save_some, &job) == 0)
        started++;
    save_some(&job);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return !job.failed;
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
