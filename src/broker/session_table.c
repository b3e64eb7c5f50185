#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/session_paths.h"
#include "broker/session_private.h"

enum { LONGEST_NAME = 256, OTHER_BROKER_PATIENCE_MS = 3000 };

sessions *sessions_new(broker *b)
{
    sessions *all = NEW(sessions);
    *all = (sessions){b, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, {0}};
    TAILQ_INIT(&all->held);
    return all;
}

static session *find(const sessions *all, const char *principal, const char *name)
{
    session *s = TAILQ_FIRST(&all->held);
    while (s && !(text_equal(s->name, name) && text_equal(s->principal, principal)))
        s = TAILQ_NEXT(s, link);
    return s;
}

static session *hold_entry(sessions *all, const char *principal, const char *name)
{
    LOCKED(&all->lock);
    session *s = find(all, principal, name);
    if (!s) {
        s = NEW(session);
        *s = (session){
            .table = all,
            .folder = session_folder(all->broker->state_folder, principal, name),
            .name = xstrdup(name),
            .principal = xstrdup(principal),
            .moving = PTHREAD_MUTEX_INITIALIZER,
            .lock = -1,
        };
        TAILQ_INSERT_TAIL(&all->held, s, link);
    }
    s->holders++;
    return s;
}

/* Its last owner may remove the folder between the open and the lock. */
static bool lock_folder(session *s, uint64_t patience_ms, error *err)
{
    for (uint64_t deadline = clock_ms() + patience_ms;; usleep(20000)) {
        if (!folder_make(s->folder, 0700, err))
            return false;
        autoclose int fd = open(s->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
            status.st_nlink > 0) {
            s->lock = take_fd(&fd);
            return true;
        }
        if (fd < 0 && errno != ENOENT)
            return fail_errno(err, ERROR_IO, "cannot open %s", s->folder);
        if (clock_ms() >= deadline)
            return fail(
                err, ERROR_SESSION,
                "session \"%s\" is live in a broker of another engine or build; `ctrun stop` "
                "saves it, so that this one can take it",
                s->name);
    }
}

static bool load(session *s, uint64_t patience_ms, error *err)
{
    LOCKED(&s->moving);
    if (s->lock >= 0)
        return true;
    if (!lock_folder(s, patience_ms, err))
        return false;

    file_drafts_discard(s->lock);
    error problem;
    if (!session_record_read(&s->record, s->folder, &problem) && problem.code != ERROR_NOT_FOUND)
        s->damage = problem;
    if (session_record_has_expired(&s->record))
        return session_delete(s, err);
    session_binding_copy(&s->binding, &s->record.binding);
    s->disk_bytes = s->record.disk_bytes;
    return true;
}

static bool is_live(session *s)
{
    LOCKED(&s->table->lock);
    return s->sandbox != NULL;
}

bool session_fits(session *s, const sandbox_spec *spec)
{
    error ignored;
    LOCKED(&s->table->lock);
    return s->sandbox && sandbox_check(s->sandbox, &ignored) &&
           spec_same_shape(&s->sandbox->spec, spec);
}

session *session_open(sessions *all, const char *principal, const char *name, uint64_t patience_ms,
                      error *err)
{
    session *s = hold_entry(all, principal, name);
    if (is_live(s) || load(s, patience_ms, err))
        return s;
    session_close(s);
    return NULL;
}

void session_close(session *s)
{
    sessions *all = s->table;
    LOCKED(&all->lock);
    pthread_cond_broadcast(&all->changed);
    if (--s->holders > 0 || s->sandbox)
        return;

    TAILQ_REMOVE(&all->held, s, link);
    if (s->lock >= 0 && !s->record.name)
        rmdir(s->folder);
    close_fd(&s->lock);
    session_record_free(&s->record);
    session_binding_free(&s->binding);
    free(s->folder);
    free(s->name);
    free(s->principal);
    free(s->profile);
    free(s);
}

static bool exists(session *s)
{
    LOCKED(&s->moving);
    return s->record.name || *s->damage.message;
}

session *session_hold(caller *c, const char *name, session_access access, error *err)
{
    sessions *all = c->broker->sessions;
    if (!all) {
        fail(err, ERROR_USAGE, "sessions need the broker; drop --no-daemon");
        return NULL;
    }
    if (!*name || strlen(name) > LONGEST_NAME || !text_is_plain(bytes_of(name))) {
        fail(err, ERROR_USAGE, "a session's name is 1 to %d bytes of UTF-8", LONGEST_NAME);
        return NULL;
    }

    session *s = session_open(all, caller_principal(c), name, OTHER_BROKER_PATIENCE_MS, err);
    if (!s || access == SESSION_CREATE || is_live(s) || exists(s))
        return s;
    session_close(s);
    fail(err, ERROR_NOT_FOUND, "there is no session \"%s\"%s", name,
         caller_remedy(c, "; `ctrun session ls` lists them"));
    return NULL;
}

void session_release(session *s, const cJSON *result)
{
    pthread_mutex_lock(&s->table->lock);
    s->last_used = clock_ms();
    if (json_get(result, "disk_bytes"))
        s->disk_bytes = json_count(result, "disk_bytes");
    pthread_mutex_unlock(&s->table->lock);
    session_close(s);
}

void session_set_sandbox(session *s, sandbox *box)
{
    LOCKED(&s->table->lock);
    if (s->sandbox)
        sandbox_end(s->sandbox);
    s->sandbox = box;
    s->has_slot = box != NULL;
    s->retry_at = 0;
    pthread_cond_broadcast(&s->table->changed);
}

size_t sessions_live_count(sessions *all)
{
    LOCKED(&all->lock);
    size_t count = 0;
    const session *s;
    TAILQ_FOREACH (s, &all->held, link)
        count += s->sandbox != NULL;
    return count;
}

static cJSON *describe(sessions *all, const session_record *r)
{
    LOCKED(&all->lock);
    const session *s = find(all, r->principal, r->name);
    bool live = s && s->sandbox;
    time_t idle = live && s->holders == 0 ? (time_t)((clock_ms() - s->last_used) / 1000) : 0;

    cJSON *row = cJSON_CreateObject();
    json_set_text(row, "name", r->name);
    json_set_text(row, "state", live ? "live" : r->sandbox_id ? "detached" : "saved");
    json_set_text(row, "profile", r->binding.profile);
    json_set_number(row, "disk_bytes", (double)(live ? s->disk_bytes : r->disk_bytes));
    json_set_text(row, "last_used", format_time(live ? time(NULL) - idle : r->last_used).text);
    json_set_text(row, "sandbox_id", r->sandbox_id);
    return row;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(json_string(*(cJSON *const *)a, "name"), json_string(*(cJSON *const *)b, "name"));
}

cJSON *sessions_list(caller *c)
{
    sessions *all = c->broker->sessions;
    scoped(strlist) folders = {0};
    if (all)
        session_folders(&folders, c->broker->state_folder, caller_principal(c));
    autofree cJSON **rows = xcalloc(folders.count, sizeof(cJSON *));
    size_t count = 0;
    strlist_each (folder, &folders) {
        scoped(session_record) r = {0};
        error problem;
        bool is_read = session_record_read(&r, folder, &problem);
        if (is_read && !session_record_has_expired(&r))
            rows[count++] = describe(all, &r);
        if (!is_read && problem.code != ERROR_NOT_FOUND)
            caller_warn(c, "%s", problem.message);
    }

    qsort(rows, count, sizeof(cJSON *), compare_rows);
    cJSON *sorted = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(sorted, rows[i]);
    return sorted;
}
