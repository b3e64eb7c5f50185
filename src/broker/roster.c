#include "broker/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

struct roster_entry {
    TAILQ_ENTRY(roster_entry) link;
    roster *roster;
    uint64_t serial;
    char *sandbox_id; /* NULL while it starts */
};

struct roster {
    const char *broker_id;
    char *folder; /* a file for each broker, which holds a lock on it */
    int presence; /* this broker's, or -1 */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, roster_entry) entries; /* the oldest first */
    size_t count;
    uint64_t serials;
};

roster *roster_new(const broker *b)
{
    roster *r = NEW(roster);
    *r = (roster){b->id.text, path_join(b->state_folder, "brokers"), -1, PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&r->entries);
    roster_announce(r);
    return r;
}

/* The kernel drops the lock when the process ends, however it ends. Until it is taken, another
 * broker may bury the file. */
void roster_announce(roster *r)
{
    autofree char *path = path_join(r->folder, r->broker_id);
    error ignored;
    while (r->presence < 0 && folder_make(r->folder, 0700, &ignored)) {
        autoclose int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        struct stat status;
        if (fd < 0 || flock(fd, LOCK_EX) < 0 || fstat(fd, &status) < 0)
            return;
        if (status.st_nlink > 0)
            r->presence = take_fd(&fd);
    }
}

void roster_withdraw(roster *r)
{
    autofree char *path = path_join(r->folder, r->broker_id);
    unlink(path);
}

static bool is_alive(const roster *r, const char *broker_id)
{
    if (strchr(broker_id, '/'))
        return false;
    autofree char *path = path_join(r->folder, broker_id);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    if (flock(fd, LOCK_SH | LOCK_NB) < 0)
        return true;
    unlink(path);
    return false;
}

bool roster_bury(roster *r)
{
    scoped(strlist) ids = {0};
    folder_list(&ids, AT_FDCWD, r->folder);
    bool any = false;
    strlist_each (id, &ids)
        any |= !is_alive(r, id);
    return any;
}

roster_entry *roster_add(roster *r)
{
    roster_entry *entry = NEW(roster_entry);
    LOCKED(&r->lock);
    *entry = (roster_entry){.roster = r, .serial = ++r->serials};
    TAILQ_INSERT_TAIL(&r->entries, entry, link);
    r->count++;
    return entry;
}

void roster_name(roster_entry *entry, const char *sandbox_id)
{
    LOCKED(&entry->roster->lock);
    entry->sandbox_id = xstrdup(sandbox_id);
    pthread_cond_broadcast(&entry->roster->changed);
}

void roster_remove(roster_entry *entry)
{
    roster *r = entry->roster;
    LOCKED(&r->lock);
    TAILQ_REMOVE(&r->entries, entry, link);
    r->count--;
    free(entry->sandbox_id);
    free(entry);
    pthread_cond_broadcast(&r->changed);
}

size_t roster_count(roster *r)
{
    LOCKED(&r->lock);
    return r->count;
}

void roster_await_empty(roster *r, uint64_t deadline)
{
    LOCKED(&r->lock);
    while (r->count > 0 && clock_wait(&r->changed, &r->lock, deadline))
        continue;
}

bool roster_is_tended(roster *r, const char *sandbox_id, const char *broker_id)
{
    if (!text_equal(broker_id, r->broker_id))
        return is_alive(r, broker_id);
    LOCKED(&r->lock);
    const roster_entry *entry = TAILQ_FIRST(&r->entries);
    while (entry && !text_equal(entry->sandbox_id, sandbox_id))
        entry = TAILQ_NEXT(entry, link);
    return entry != NULL;
}

static bool has_nameless(const roster *r, uint64_t up_to)
{
    const roster_entry *entry = TAILQ_FIRST(&r->entries);
    while (entry && entry->sandbox_id)
        entry = TAILQ_NEXT(entry, link);
    return entry && entry->serial <= up_to;
}

bool roster_await_names(roster *r, uint64_t deadline)
{
    LOCKED(&r->lock);
    for (uint64_t newest = r->serials; has_nameless(r, newest);)
        if (!clock_wait(&r->changed, &r->lock, deadline))
            return false;
    return true;
}
