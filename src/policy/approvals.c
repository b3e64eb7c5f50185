/* A question is the file ID.json, which its asker keeps locked: a file that nobody locks has lost
 * its asker. An answer renames it to ID.allow or ID.deny and expiry removes it, so exactly one of
 * the three happens. The request itself never leaves the asker's memory, and an ID is never used
 * again, so an answer can cover nothing else. */
#include "policy/approvals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "policy/policy.h"

enum { POLL_MS = 50, ID_SIZE = 16 };
/* Far more than the code that a question shows, all of it escaped. */
#define MOST_QUESTION (128 * MIB)

static char *queue_folder(const char *state_folder)
{
    return path_join(state_folder, "approvals");
}

static char *queue_file(const char *state_folder, const char *id, const char *ending)
{
    autofree char *folder = queue_folder(state_folder);
    return xformat("%s/%s.%s", folder, id, ending);
}

/* Leaves the file locked for as long as `draft` is open. */
static bool post(file_draft *draft, const char *path, const char *id, const cJSON *question,
                 uint64_t wait_ms, error *err)
{
    owned(cJSON) *entry = cJSON_Duplicate(question, true);
    time_t now = time(NULL);
    json_set_text(entry, "id", id);
    json_set_text(entry, "asked", format_time(now).text);
    json_set_text(entry, "expires", format_time(now + (time_t)(wait_ms / 1000)).text);

    if (!file_draft_open(draft, path, err))
        return false;
    if (flock(draft->fd, LOCK_EX) < 0 || !json_write_line(draft->fd, entry))
        return fail_errno(err, ERROR_IO, "cannot write %s", path);
    return file_draft_commit(draft, err);
}

static bool collect_answer(const char *state_folder, const char *id, const char *answer)
{
    autofree char *path = queue_file(state_folder, id, answer);
    return unlink(path) == 0;
}

bool approval_await(const char *state_folder, const cJSON *question, uint64_t wait_ms, progress *p,
                    error *err)
{
    random_id id = random_id_new();
    autofree char *folder = queue_folder(state_folder);
    autofree char *path = queue_file(state_folder, id.text, "json");
    scoped(file_draft) draft = {0};
    if (!folder_make(folder, 0700, err) || !post(&draft, path, id.text, question, wait_ms, err))
        return false;

    progress_report(p, "waiting up to %s for approval; answer with `ctrun approvals allow %s`",
                    format_duration(wait_ms).text, id.text);
    uint64_t deadline = clock_ms() + wait_ms;
    while (access(path, F_OK) == 0 && clock_ms() < deadline && !progress_cancelled(p))
        poll(NULL, 0, POLL_MS);

    bool unanswered = unlink(path) == 0;
    bool allowed = collect_answer(state_folder, id.text, "allow");
    collect_answer(state_folder, id.text, "deny");
    if (progress_cancelled(p))
        return fail(err, ERROR_CANCELLED, "cancelled while waiting for approval");
    if (unanswered)
        return fail(err, ERROR_DENIED,
                    "nobody approved it within %s; run it again and answer with `ctrun approvals`",
                    format_duration(wait_ms).text);
    return allowed || fail(err, ERROR_DENIED, "a person denied it with `ctrun approvals`");
}

/* Opens a file of the queue whose asker still waits, and clears away any other. */
static int open_live(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0)
        return take_fd(&fd);
    unlink(path);
    return -1;
}

static void clear_if_abandoned(const char *folder, const char *name)
{
    autofree char *path = path_join(folder, name);
    int fd = open_live(path);
    close_fd(&fd);
}

static bool is_id(const char *text, const char *then)
{
    return strspn(text, "0123456789abcdef") == ID_SIZE && text_equal(text + ID_SIZE, then);
}

static bool fail_gone(error *err, const char *id)
{
    return fail(err, ERROR_NOT_FOUND,
                "no request \"%s\" is waiting: it may have been answered, withdrawn or left to "
                "expire; `ctrun approvals ls` lists those that are",
                id);
}

cJSON *approvals_find(const char *state_folder, const char *id, error *err)
{
    autofree char *path = queue_file(state_folder, id, "json");
    autoclose int fd = is_id(id, "") ? open_live(path) : -1;
    scoped(buffer) text = {0};
    if (fd < 0 ? !fail_gone(err, id) : !file_read_fd(&text, fd, path, MOST_QUESTION, err))
        return NULL;
    return json_parse(buffer_bytes(&text), err);
}

static void insert_by_age(cJSON *list, cJSON *question)
{
    int index = 0;
    const cJSON *other;
    cJSON_ArrayForEach (other, list)
        index += strcmp(json_string(other, "asked"), json_string(question, "asked")) <= 0;
    cJSON_InsertItemInArray(list, index, question);
}

cJSON *approvals_list(const char *state_folder, error *err)
{
    autofree char *folder = queue_folder(state_folder);
    scoped(strlist) names = {0};
    if (!folder_list(&names, AT_FDCWD, folder) && errno != ENOENT) {
        fail_errno(err, ERROR_IO, "cannot read %s", folder);
        return NULL;
    }

    owned(cJSON) *list = cJSON_CreateArray();
    strlist_each (name, &names) {
        if (is_id(name, ".allow") || is_id(name, ".deny"))
            clear_if_abandoned(folder, name);
        if (!is_id(name, ".json"))
            continue;
        autofree char *id = xstrndup(name, ID_SIZE);
        owned(cJSON) *question = approvals_find(state_folder, id, err);
        if (!question && err->code != ERROR_NOT_FOUND)
            return NULL;
        if (json_string(question, "asked"))
            insert_by_age(list, take(question));
    }
    return take(list);
}

bool approvals_answer(const char *state_folder, const char *id, bool allow, error *err)
{
    autofree char *path = queue_file(state_folder, id, "json");
    autofree char *answered = queue_file(state_folder, id, allow ? "allow" : "deny");
    autoclose int fd = is_id(id, "") ? open_live(path) : -1;
    if (fd >= 0 && rename(path, answered) == 0)
        return true;
    return fd < 0 || errno == ENOENT ? fail_gone(err, id)
                                     : fail_errno(err, ERROR_IO, "cannot answer %s", path);
}
