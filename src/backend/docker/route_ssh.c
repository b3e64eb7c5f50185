#include "backend/docker/route_ssh.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"

/* ssh adds 17 bytes to the path while it makes the socket. */
enum { MOST_CONTROL_PATH = 107 - 17 };

/* These win over the user's settings. Nobody is there to answer a question, and an engine has no
 * use for the user's keys, display or ports. */
static const char *const settings[] = {
    "BatchMode=yes",      "ConnectTimeout=10",       "ServerAliveInterval=15", "ForwardAgent=no",
    "ForwardX11=no",      "ClearAllForwardings=yes", "RequestTTY=no",          "RemoteCommand=none",
    "ControlMaster=auto", "ControlPersist=10",       "PermitLocalCommand=no",
};

/* Connections share one login through this socket. Whoever could replace it would be the engine. */
static char *control_path(const route *r)
{
    autofree char *folder = paths_runtime();
    autofree char *path = xformat("%s/%016" PRIx64 ".ssh", folder, text_hash(bytes_of(r->name)));
    mkdir(folder, 0700);
    struct stat status;
    bool is_private = lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
                      status.st_uid == geteuid() && (status.st_mode & 077) == 0;
    bool is_literal = !strpbrk(path, " \t\n\"'\\%$#");
    return is_private && is_literal && strlen(path) <= MOST_CONTROL_PATH ? take(path)
                                                                         : xstrdup("none");
}

static void add_option(strlist *words, const char *flag, const char *value)
{
    if (!value)
        return;
    strlist_add(words, flag);
    strlist_add(words, value);
}

static void build_command(strlist *words, const route *r)
{
    autofree char *control = control_path(r);
    strlist_add(words, "ssh");
    for (size_t i = 0; i < COUNT(settings); i++)
        add_option(words, "-o", settings[i]);
    add_option(words, "-S", control);
    add_option(words, "-l", r->user);
    add_option(words, "-p", r->port);
    strlist_add(words, "--");
    const char *host = r->host + (*r->host == '[');
    strlist_adopt(words, xstrndup(host, strcspn(host, "]")));

    strlist_add(words, "docker");
    if (r->path)
        strlist_adopt(words, xformat("--host=unix://%s", r->path));
    strlist_add(words, "system dial-stdio");
}

static void *reap(void *argument)
{
    autofree pid_t *pid = argument;
    process_wait(*pid);
    return NULL;
}

bool ssh_carry(const route *r, int fd, error *err)
{
    scoped(strlist) words = {0};
    build_command(&words, r);
    process_spec spec = {.argv = words.items,
                         .fds = (int[]){fd, fd, r->complaints},
                         .fd_count = 3,
                         .own_session = true};
    pid_t *pid = NEW(pid_t);
    if (process_spawn(pid, &spec, err) && thread_spawn(reap, pid, err))
        return true;
    free(pid);
    return false;
}
