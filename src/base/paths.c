#include "base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

typedef struct {
    struct passwd entry;
    char storage[4096];
} account;

static const struct passwd *look_up(account *a)
{
    struct passwd *found = NULL;
    getpwuid_r(getuid(), &a->entry, a->storage, sizeof a->storage, &found);
    return found;
}

char *paths_home(void)
{
    const char *home = absolute_variable("HOME");
    account a;
    return xstrdup(home ? home : look_up(&a) ? a.entry.pw_dir : "/nonexistent");
}

char *paths_user(void)
{
    account a;
    return look_up(&a) ? xstrdup(a.entry.pw_name) : xformat("%u", getuid());
}

static char *under_ctrun_home(const char *name)
{
    const char *home = getenv("CTRUN_HOME");
    if (!home || !*home)
        return NULL;
    autofree char *absolute = path_absolute(home);
    return path_join(absolute, name);
}

static char *xdg_folder(const char *name, const char *variable, const char *beneath_home)
{
    char *moved = under_ctrun_home(name);
    if (moved)
        return moved;
    const char *base = absolute_variable(variable);
    if (base)
        return path_join(base, "ctrun");
    autofree char *home = paths_home();
    return xformat("%s/%s/ctrun", home, beneath_home);
}

char *paths_config(void)
{
    return xdg_folder("config", "XDG_CONFIG_HOME", ".config");
}

char *paths_state(void)
{
    return xdg_folder("state", "XDG_STATE_HOME", ".local/state");
}

char *paths_runtime(void)
{
    char *moved = under_ctrun_home("run");
    return moved ? moved : xformat("/tmp/ctrun-%u", getuid());
}

/* In /tmp, another user may have got there first. */
int paths_open_runtime(bool creating, error *err)
{
    autofree char *path = paths_runtime();
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    autoclose int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT && creating) {
        if (!folder_make(path, 0700, err))
            return -1;
        fd = open(path, flags);
    }
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        fail_errno(err, ERROR_IO, "cannot open %s", path);
    else if (status.st_uid != geteuid() || (status.st_mode & 0022))
        fail(err, ERROR_BROKER, "%s is not yours alone; remove it, or set CTRUN_HOME", path);
    else
        return take_fd(&fd);
    return -1;
}

bool paths_is_profile_file(const char *reference)
{
    const char *dot = strrchr(reference, '.');
    return strchr(reference, '/') ||
           (dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0));
}

char *paths_program(const char *name)
{
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return xstrdup(name);
    char *folder = dirname(self);
    if (text_ends_with(folder, "/libexec/ctrun"))
        return path_join(folder, name);
    return xformat("%s/libexec/ctrun/%s", dirname(folder), name);
}
