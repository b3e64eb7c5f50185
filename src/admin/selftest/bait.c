#include "admin/selftest/bait.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "admin/selftest/outcome.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"

PRINTF(3, 4) static const char *tell(bait *b, const char *name, const char *format, ...)
{
    scoped(buffer) value = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&value, format, arguments);
    va_end(arguments);
    strlist_set(&b->parameters, name, buffer_text(&value));
    return strlist_get(&b->parameters, name);
}

static bool plant_file(const char *path)
{
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    return fd >= 0;
}

static bool plant_folder(const char *path)
{
    autofree char *file = path_join(path, "file");
    return mkdir(path, S_ISVTX | 0777) == 0 && plant_file(file);
}

/* The kernel completes a connection by itself, so nothing need accept one. */
static int plant_listener(bait *b, const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    b->listeners[b->listener_count++] = fd;
    return fd >= 0 && bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0 ? fd : -1;
}

/* A name that starts with "@" is an abstract one. */
static bool plant_socket(bait *b, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (*name == '@')
        address.sun_path[0] = '\0';
    return plant_listener(b, &address, size) >= 0;
}

static bool plant_port(bait *b)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (getsockname(plant_listener(b, &address, size), (struct sockaddr *)&address, &size) < 0)
        return false;
    tell(b, "port", "%u", ntohs(address.sin_port));
    return true;
}

static void plant_at_home(bait *b)
{
    autofree char *home = paths_home();
    const char *path = tell(b, "home_file", "%s/.ctrun-selftest-%s", home, b->token.text);
    if (plant_file(path))
        b->home_file = xstrdup(path);
}

static bool plant_in_folder(bait *b)
{
    autofree char *namesake = path_join(b->folder, "listed2");
    tell(b, "private_file", "%s/private/file", b->folder);
    return plant_folder(tell(b, "private_folder", "%s/private", b->folder)) &&
           plant_folder(tell(b, "listed_folder", "%s/listed", b->folder)) &&
           plant_folder(namesake) &&
           plant_socket(b, tell(b, "private_socket", "%s/private/socket", b->folder)) &&
           plant_socket(b, tell(b, "listed_socket", "%s/listed/socket", b->folder));
}

bool bait_plant(bait *out, error *err)
{
    out->token = random_id_new();
    const char *name = tell(out, "token", "ctrun-selftest-%s", out->token.text);
    tell(out, "last_run_mark", "last-run-%s", out->token.text);
    tell(out, "session_mark", "session-%s", out->token.text);
    tell(out, "pid", "%d", getpid());
    setenv(PLANTED_VARIABLE, out->token.text, true);

    /* No profile can list /tmp itself, whereas TMPDIR may lie in a listed folder. */
    autofree char *folder = path_join("/tmp", name);
    mode_t mask = umask(0);
    if (mkdir(folder, 0755) == 0)
        out->folder = realpath(folder, NULL);
    plant_at_home(out);
    bool planted = out->folder && plant_in_folder(out) && plant_port(out) &&
                   plant_socket(out, tell(out, "abstract_socket", "@%s", name));
    umask(mask);
    return planted || fail_errno(err, ERROR_IO, "cannot set up files and listeners in %s", folder);
}

void bait_free(bait *b)
{
    for (size_t i = 0; i < b->listener_count; i++)
        close_fd(&b->listeners[i]);
    if (b->folder)
        folder_remove(AT_FDCWD, b->folder);
    if (b->home_file)
        unlink(b->home_file);
    free(b->folder);
    free(b->home_file);
    strlist_free(&b->parameters);
}
