/* RESET: make the sandbox as it was before its last job, or say that it cannot be. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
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

/* A sandbox with deeper folders than this is replaced. */
enum { MOST_DEPTH = 256 };

static const struct {
    const char *path;
    mode_t mode;
} writable[] = {{SANDBOX_WORK, 0755}, {"/tmp", 01777}, {"/dev/shm", 01777}, {"/dev/mqueue", 01777}};

static bool unclean(error *err, const char *what)
{
    return fail(err, ERROR_SANDBOX_BUSY, "the last job left %s", what);
}

static bool clear_attributes(const char *path)
{
    char names[4096];
    ssize_t size = listxattr(path, names, sizeof names);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if (!text_starts_with(name, "security.") && removexattr(path, name) < 0)
            return false;
    return size >= 0 || errno == ENOTSUP;
}

/* Those of chattr(1), which new files inherit. */
static bool clear_flags(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int flags = 0;
    return ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0 || flags == 0 ||
           ioctl(fd, FS_IOC_SETFLAGS, &(int){0}) == 0;
}

/* The folder itself can carry things too: its mode, times, flags, attributes and default ACL. */
static bool restore_folder(const char *path, const struct stat *status, mode_t mode)
{
    return status->st_uid != geteuid() ||
           (chmod(path, mode) == 0 && utimensat(AT_FDCWD, path, NULL, 0) == 0 &&
            clear_flags(path) && clear_attributes(path));
}

static bool empty_folder(int parent, const char *path, dev_t device, const char *kept,
                         unsigned depth_left);

/* A host's folder may be mounted beneath /tmp, and must not be entered. One that lies deeper keeps
 * the folders above it from being removed, as it should: a job could have renamed them. */
static bool remove_entry(int parent, const char *name, dev_t device, unsigned depth_left)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (!S_ISDIR(status.st_mode))
        return unlinkat(parent, name, 0) == 0;
    if (status.st_dev != device)
        return true;
    return depth_left > 0 && fchmodat(parent, name, 0700, 0) == 0 &&
           empty_folder(parent, name, device, NULL, depth_left - 1) &&
           unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool empty_folder(int parent, const char *path, dev_t device, const char *kept,
                         unsigned depth_left)
{
    autoclose int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped(strlist) names = {0};
    if (fd < 0 || !folder_list(&names, fd, "."))
        return false;
    strlist_each (name, &names)
        if (!text_equal(name, kept) && !remove_entry(fd, name, device, depth_left))
            return false;
    return true;
}

static bool wipe_files(bool keep_build, error *err)
{
    for (size_t i = 0; i < COUNT(writable); i++) {
        const char *folder = writable[i].path;
        const char *kept = keep_build ? path_beneath(KEPT_BUILD_FOLDER, folder) : NULL;
        struct stat status;
        bool found = stat(folder, &status) == 0;
        if (!found && errno == ENOENT)
            continue;
        if (!found || !restore_folder(folder, &status, writable[i].mode) ||
            !empty_folder(AT_FDCWD, folder, status.st_dev, kept, MOST_DEPTH))
            return unclean(err, "files that cannot be removed");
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

/* gVisor counts them, and has no list to find them by. */
static bool check_ipc_on_gvisor(error *err)
{
    struct shm_info memory = {0};
    struct seminfo semaphores = {0};
    struct msginfo queues = {0};
    bool counted = shmctl(0, SHM_INFO, (struct shmid_ds *)&memory) >= 0 &&
                   semctl(0, 0, SEM_INFO, &semaphores) >= 0 &&
                   msgctl(0, MSG_INFO, (struct msqid_ds *)&queues) >= 0;
    return (counted && memory.used_ids + semaphores.semusz + queues.msgpool == 0) ||
           unclean(err, "IPC objects that cannot be removed");
}

static bool kernel_says(const char *path, const char *words)
{
    scoped(buffer) text = {0};
    error ignored;
    return file_read(&text, path, 8 * MIB, &ignored) && strstr(buffer_text(&text), words);
}

/* Each row of these starts with a number and a colon, which no heading has. */
static bool has_rows(const char *table)
{
    autofree char *path = path_join("/proc/net", table);
    return kernel_says(path, ":");
}

/* gVisor does not list a connection that has been closed. The fifth figure counts all that began.
 */
static bool has_had_connections(void)
{
    return !kernel_says("/proc/net/snmp", "\nTcp: 1 200 120000 -1 0 ");
}

/* A socket can outlive its process, and keep its port or name from the next job: a closed
 * connection lingers for a minute, and one that was sent through itself until it is collected. */
static bool has_lingering_sockets(const guest *g)
{
    if (kernel_says("/proc/net/unix", " @"))
        return true;
    if (g->on_gvisor)
        return has_had_connections() || has_rows("tcp") || has_rows("tcp6") || has_rows("udp") ||
               has_rows("udp6");
    return !kernel_says("/proc/net/sockstat", " tw 0 ") ||
           !kernel_says("/proc/net/sockstat", "TCP: inuse 0 ") ||
           !kernel_says("/proc/net/sockstat", "UDP: inuse 0 ");
}

static bool reset(guest *g, bool keep_build, error *err)
{
    if (children_kill(&g->children, 0, nurseries_prune(g)) > 0)
        return unclean(err, "processes that would not die");
    if (process_settings(getpid()) != g->own_settings)
        return unclean(err, "the guest's scheduling changed");
    close_fd(&g->proxy);
    if (g->relays > 0 || has_lingering_sockets(g))
        return unclean(err, "open connections");

    if (!keep_build)
        free(take(g->built));
    changes_forget(&g->changes);
    return wipe_files(g->built != NULL, err) &&
           (g->on_gvisor ? check_ipc_on_gvisor(err) : wipe_ipc(err));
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
