#include "backend/kubernetes/kubectl.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

static void add_flag(strlist *argv, const char *name, const char *value)
{
    if (value)
        strlist_adopt(argv, xformat("--%s=%s", name, value));
}

static bool spawn(pid_t *pid, const kubectl_target *at, const char *const *words, const int *fds,
                  error *err)
{
    scoped(strlist) argv = {0}, env = {0};
    strlist_add(&argv, "kubectl");
    add_flag(&argv, "context", at->context);
    add_flag(&argv, "server", at->server);
    add_flag(&argv, "namespace", at->namespace);
    for (; *words; words++)
        strlist_add(&argv, *words);

    for (char **variable = environ; *variable; variable++)
        strlist_add(&env, *variable);
    strlist_set(&env, "KUBECONFIG", at->kubeconfig ? at->kubeconfig : "");
    /* A user's preferences could change what a command does. */
    strlist_set(&env, "KUBERC", "off");

    process_spec spec = {argv.items, env.items, fds, 3, .own_session = true};
    return process_spawn(pid, &spec, err) ||
           fail(err, ERROR_NO_ENGINE, "%s; the kubernetes back end needs it on PATH", err->message);
}

bool kubectl_start(kubectl *out, const kubectl_target *at, const char *const *words, error *err)
{
    int stream[2] = {-1, -1}, complaints[2] = {-1, -1};
    bool opened = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) == 0 &&
                  pipe2(complaints, O_CLOEXEC | O_NONBLOCK) == 0;
    autoclose int their_stream = stream[1], their_complaints = complaints[1];
    *out = (kubectl){0, stream[0], complaints[0]};
    if (!opened)
        return fail_errno(err, ERROR_OVERLOADED, "cannot start kubectl");
    return spawn(&out->pid, at, words, (int[]){their_stream, their_stream, their_complaints}, err);
}

/* kubectl exits with 1 whatever the cause. */
static error_code classify(const char *complaint)
{
    static const struct {
        const char *words;
        error_code code;
    } causes[] = {
        {"exceeded quota", ERROR_OVERLOADED},
        {"(Forbidden)", ERROR_ENGINE_ACCESS},
        {"You must be logged in", ERROR_ENGINE_ACCESS},
        {"provide credentials", ERROR_ENGINE_ACCESS},
        {"getting credentials", ERROR_ENGINE_ACCESS},
        {"connection refused", ERROR_NO_ENGINE},
        {"was refused", ERROR_NO_ENGINE},
        {"Unable to connect to the server", ERROR_NO_ENGINE},
    };
    for (size_t i = 0; i < COUNT(causes); i++)
        if (strstr(complaint, causes[i].words))
            return causes[i].code;
    return ERROR_ENGINE;
}

/* The last line is its verdict; warnings and retries come before. */
static bool fail_with_complaint(const kubectl *k, error *err)
{
    scoped(buffer) text = {0};
    buffer_read(&text, k->complaints, 64 * KIB);
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        buffer_truncate(&text, text.size - 1);
    const char *all = buffer_text(&text), *newline = strrchr(all, '\n');
    const char *line = newline ? newline + 1 : all;
    return fail(err, classify(line), "%.700s", line);
}

bool kubectl_read(kubectl *k, buffer *into, uint64_t deadline, error *err)
{
    struct pollfd output = {k->fd, POLLIN, 0};
    if (deadline != NO_DEADLINE &&
        TEMP_FAILURE_RETRY(poll(&output, 1, clock_timeout(deadline))) == 0)
        return fail(err, ERROR_NO_ENGINE, "the cluster did not answer in time");
    return buffer_read(into, k->fd, 64 * KIB) > 0 || fail_with_complaint(k, err);
}

void kubectl_free(kubectl *k)
{
    if (k->pid > 0) {
        kill(-k->pid, SIGKILL);
        process_wait(k->pid);
    }
    close_fd(&k->fd);
    close_fd(&k->complaints);
    k->pid = 0;
}

bool kubectl_run(buffer *out, const kubectl_target *at, const char *const *words, bytes input,
                 uint64_t patience_ms, error *err)
{
    uint64_t deadline = clock_ms() + patience_ms;
    scoped(kubectl) k = KUBECTL_NONE;
    scoped(buffer) unwanted = {0};
    if (!kubectl_start(&k, at, words, err))
        return false;
    file_write_all(k.fd, input);
    shutdown(k.fd, SHUT_WR);
    while (kubectl_read(&k, out ? out : &unwanted, deadline, err))
        continue;
    if (clock_ms() >= deadline)
        return false;

    int status = process_wait(k.pid);
    k.pid = 0;
    return status == 0;
}
