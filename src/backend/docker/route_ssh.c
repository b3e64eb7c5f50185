#include "backend/docker/route_ssh.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"

enum {
    /* ssh adds 17 bytes to the path while it makes the socket. */
    MOST_CONTROL_PATH = 107 - 17,
    /* sshd allows a login 10 by default. The rest are for those that are closing, and for ctrun's
     * other processes. Past sshd's limit, ssh logs in again for the one connection. */
    CONNECTIONS_PER_LOGIN = 7,
    MOST_LOGINS = 256,
    LOGIN_MS = 3000,
    LOGIN_POLL_MS = 5,
};

/* How many connections each shared login carries. */
static atomic_int carried[MOST_LOGINS];

typedef struct {
    pid_t pid;
    size_t login;
} carrier;

/* These win over the user's settings. Nobody is there to answer a question, and an engine has no
 * use for the user's keys, display or ports. */
static const char *const settings[] = {
    "BatchMode=yes",      "ConnectTimeout=10",       "ServerAliveInterval=15", "ForwardAgent=no",
    "ForwardX11=no",      "ClearAllForwardings=yes", "RequestTTY=no",          "RemoteCommand=none",
    "ControlMaster=auto", "ControlPersist=10",       "PermitLocalCommand=no",
};

static size_t login_with_room(void)
{
    size_t login = 0;
    while (login < MOST_LOGINS - 1 && carried[login] >= CONNECTIONS_PER_LOGIN)
        login++;
    return login;
}

/* The socket through which connections share a login, or NULL if ssh could not use it. Whoever
 * could replace it would be the engine, but route_open has checked its folder. */
static char *control_path(const route *r, size_t login)
{
    autofree char *folder = paths_runtime();
    autofree char *path =
        xformat("%s/%016" PRIx64 "-%zu.ssh", folder, text_hash(bytes_of(r->name)), login);
    bool is_literal = !strpbrk(path, " \t\n\"'\\%$#");
    return is_literal && strlen(path) <= MOST_CONTROL_PATH ? take(path) : NULL;
}

static void add_option(strlist *words, const char *flag, const char *value)
{
    if (!value)
        return;
    strlist_add(words, flag);
    strlist_add(words, value);
}

static void build_command(strlist *words, const route *r, const char *control)
{
    strlist_add(words, "ssh");
    for (size_t i = 0; i < COUNT(settings); i++)
        add_option(words, "-o", settings[i]);
    add_option(words, "-S", control ? control : "none");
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
    autofree carrier *c = argument;
    process_wait(c->pid);
    carried[c->login]--;
    return NULL;
}

/* Connections that came before the login is there would each make their own, and sshd drops some of
 * a crowd that has yet to log in. */
static void await_login(const char *control, size_t login)
{
    uint64_t deadline = clock_ms() + LOGIN_MS;
    while (access(control, F_OK) < 0 && carried[login] == 1 && clock_ms() < deadline)
        poll(NULL, 0, LOGIN_POLL_MS);
}

bool ssh_carry(const route *r, int fd, error *err)
{
    size_t login = login_with_room();
    autofree char *control = control_path(r, login);
    scoped(strlist) words = {0};
    build_command(&words, r, control);
    process_spec spec = {.argv = words.items,
                         .fds = (int[]){fd, fd, r->complaints},
                         .fd_count = 3,
                         .own_session = true};
    carrier *c = NEW(carrier);
    c->login = login;
    carried[login]++;
    if (!process_spawn(&c->pid, &spec, err) || !thread_spawn(reap, c, err)) {
        carried[login]--;
        free(c);
        return false;
    }
    if (control)
        await_login(control, login);
    return true;
}
