/* RESET: make the sandbox as it was before its last job, or say that it cannot be. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "guest/calls.h"
#include "guest/nursery.h"
#include "wire/fields.h"

static const struct {
    const char *path;
    mode_t mode;
} writable[] = {{SANDBOX_WORK, 0755}, {"/tmp", 01777}, {"/dev/shm", 01777}, {"/dev/mqueue", 01777}};

static bool unclean(error *err, const char *what)
{
    return fail(err, ERROR_SANDBOX_BUSY, "the last job left %s", what);
}

/* The folder itself can carry things too: its mode, its times, attributes and default ACLs. */
static bool restore_folder(const char *path, mode_t mode)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    if (status.st_uid != geteuid())
        return true;
    if (chmod(path, mode) < 0 || utimensat(AT_FDCWD, path, NULL, 0) < 0)
        return false;

    char names[4096];
    ssize_t size = listxattr(path, names, sizeof names);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if (!text_starts_with(name, "security.") && removexattr(path, name) < 0)
            return false;
    return size >= 0 || errno == ENOTSUP;
}

static bool wipe_files(const char *kept, error *err)
{
    for (size_t i = 0; i < COUNT(writable); i++) {
        const char *folder = writable[i].path;
        scoped(strlist) names = {0};
        if (!restore_folder(folder, writable[i].mode) || !folder_list(&names, AT_FDCWD, folder)) {
            if (errno == ENOENT)
                continue;
            return unclean(err, "a folder that cannot be restored");
        }
        strlist_each (name, &names) {
            autofree char *path = path_join(folder, name);
            if (!text_equal(path, kept) && !folder_remove(AT_FDCWD, path))
                return unclean(err, "files that cannot be removed");
        }
    }
    return folder_make(SANDBOX_HOME, 0700, err);
}

static int remove_memory(int id)
{
    return shmctl(id, IPC_RMID, NULL);
}

static int remove_semaphores(int id)
{
    return semctl(id, 0, IPC_RMID);
}

static int remove_queue(int id)
{
    return msgctl(id, IPC_RMID, NULL);
}

static bool wipe_ipc(error *err)
{
    static const struct {
        const char *table;
        int (*remove)(int id);
    } kinds[] = {
        {"/proc/sysvipc/shm", remove_memory},
        {"/proc/sysvipc/sem", remove_semaphores},
        {"/proc/sysvipc/msg", remove_queue},
    };
    for (size_t i = 0; i < COUNT(kinds); i++) {
        scoped(buffer) text = {0};
        if (!file_read(&text, kinds[i].table, 8 * MIB, err))
            return false;
        /* Below the heading, each line starts with a key and an id. */
        for (char *at = text.data; (at = strchr(at, '\n')) && *++at;) {
            strtol(at, &at, 10);
            if (kinds[i].remove((int)strtol(at, &at, 10)) < 0)
                return unclean(err, "IPC objects that cannot be removed");
        }
    }
    return true;
}

/* A closed connection lingers for a minute, and keeps its port from the next job. */
static bool has_lingering_sockets(void)
{
    scoped(buffer) text = {0};
    error ignored;
    return !file_read(&text, "/proc/net/sockstat", 64 * KIB, &ignored) ||
           !strstr(text.data, " tw 0 ");
}

static bool reset(guest *g, bool keep_build, error *err)
{
    if (children_kill(&g->children, 0, nurseries_prune(g)) > 0)
        return unclean(err, "processes that would not die");
    if (process_settings(getpid()) != g->own_settings)
        return unclean(err, "the guest's scheduling changed");
    if (g->relays > 0 || has_lingering_sockets())
        return unclean(err, "open connections");
    close_fd(&g->proxy);

    if (!keep_build)
        free(take(g->built));
    changes_forget(&g->changes);
    return wipe_files(g->built ? KEPT_BUILD_FOLDER : NULL, err) && wipe_ipc(err);
}

void reset_open(guest *g, const frame *f)
{
    static const channel_kind kind = {0};
    channel *c = channel_open(g, f->channel, &kind, sizeof *c);
    error err;
    bool clean = reset(g, fields_number(f->payload, "keep_build"), &err);
    channel_end(c, clean ? NULL : &err);

    nursery *next = nursery_find(g, fields_text(f->payload, "boot"));
    if (clean && next)
        next->wanted = true;
}
