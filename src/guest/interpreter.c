#include "guest/interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/sockets.h"
#include "base/text.h"
#include "wire/fields.h"

#define MOST_ANSWER (FRAME_CHUNK + KIB)

static void send_message(interpreter *i, const strlist *strings, const int *fds, size_t fd_count)
{
    scoped(buffer) body = {0};
    strlist_each (string, strings)
        buffer_append(&body, string, strlen(string) + 1);
    wire_store_u32(buffer_reserve(&i->out, 4), (uint32_t)body.size);
    buffer_commit(&i->out, 4);
    buffer_append(&i->out, body.data, body.size);

    ssize_t sent = socket_send_fds(i->control, buffer_bytes(&i->out), fds, fd_count);
    if (sent < 0)
        i->lost = true;
    else
        buffer_consume(&i->out, (size_t)sent);
}

static bool open_control(int *ours, int *theirs, error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, ERROR_SANDBOX_BUSY, "cannot start an interpreter");
    *ours = ends[0];
    *theirs = ends[1];
    return fd_set_nonblocking(*ours) || fail_errno(err, ERROR_INTERNAL, "cannot set up a socket");
}

static interpreter *interpreter_new(const guest *g, child *c, int *control)
{
    interpreter *i = NEW(interpreter);
    *i = (interpreter){.child = c, .control = take_fd(control), .born = g->poller.now};
    return i;
}

interpreter *interpreter_boot(guest *g, bytes boot, const strlist *env, error *err)
{
    autoclose int ours = -1, theirs = -1,
                  script = memfd_create("boot", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (script < 0 || !file_write_all(script, fields_get(boot, "script")) ||
        fcntl(script, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0 ||
        lseek(script, 0, SEEK_SET) < 0) {
        fail_errno(err, ERROR_SANDBOX_BUSY, "cannot start an interpreter");
        return NULL;
    }
    if (!open_control(&ours, &theirs, err))
        return NULL;

    scoped(strlist) argv = {0}, preload = {0};
    fields_list(&argv, boot, "argv");
    program prog = {&argv, env, SANDBOX_WORK, .extra = (int[]){theirs, script}};
    child *c = child_start(&g->children, &prog, err);
    if (!c)
        return NULL;

    interpreter *i = interpreter_new(g, c, &ours);
    strlist_add(&preload, "preload");
    fields_list(&preload, boot, "preload");
    send_message(i, &preload, NULL, 0);
    return i;
}

interpreter *interpreter_fork(guest *g, interpreter *parent, error *err)
{
    autoclose int ours = -1, theirs = -1;
    int fds[4];
    child *c = open_control(&ours, &theirs, err) ? child_prepare(&g->children, fds, err) : NULL;
    if (!c)
        return NULL;

    fds[3] = theirs;
    send_message(parent, &(strlist){(char *[]){"fork", NULL}, 1}, fds, COUNT(fds));
    for (int i = 0; i < 3; i++)
        close(fds[i]);
    interpreter *copy = interpreter_new(g, c, &ours);
    copy->is_copy = true;
    return copy;
}

/* The verdict will be this process's exit status, so it has to be the guest's own child. */
static bool adopt_copy(interpreter *i)
{
    long pid = i->answer.count == 2 ? strtol(i->answer.items[1], NULL, 10) : 0;
    siginfo_t ignored;
    if (pid <= 1 || pid > INT32_MAX ||
        waitid(P_PID, (id_t)pid, &ignored, WEXITED | WNOHANG | WNOWAIT) < 0)
        return false;
    i->child->pid = (pid_t)pid;
    return true;
}

static bool take_answer(interpreter *i)
{
    size_t size = i->in.size >= 4 ? wire_load_u32(i->in.data) : MOST_ANSWER;
    if (i->in.size < 4 + size)
        return size <= MOST_ANSWER;

    strlist_free(&i->answer);
    for (const char *at = i->in.data + 4; at < i->in.data + 4 + size; at += strlen(at) + 1)
        strlist_add(&i->answer, at);
    buffer_truncate(&i->in, 0);
    i->ready = !i->is_copy || i->child->pid > 0 || adopt_copy(i);
    return i->ready && size <= MOST_ANSWER;
}

void interpreter_advance(guest *g, interpreter *i)
{
    if (i->lost)
        return;
    if (i->out.size > 0 && poller_ready(&g->poller, i->control, POLLOUT))
        i->lost = !buffer_flush(&i->out, i->control);
    if (poller_ready(&g->poller, i->control, POLLIN)) {
        ssize_t got = buffer_read(&i->in, i->control, 16 * KIB);
        i->lost |= got > 0 ? !take_answer(i) : got == 0 || errno != EAGAIN;
    }
    i->lost |= i->child->exited;
}

void interpreter_send(interpreter *i, const char *verb, const char *folder, const strlist *env,
                      const strlist *words, int stdin_fd)
{
    scoped(strlist) strings = {0};
    strlist_add(&strings, verb);
    strlist_add(&strings, folder);
    strlist_adopt(&strings, xformat("%zu", env->count));
    strlist_extend(&strings, env);
    strlist_extend(&strings, words);
    i->ready = false;
    send_message(i, &strings, &stdin_fd, stdin_fd >= 0);
}

void interpreter_discard(guest *g, interpreter **i)
{
    autofree interpreter *gone = take(*i);
    if (!gone)
        return;
    child_release(&g->children, gone->child);
    close_fd(&gone->control);
    buffer_free(&gone->in);
    buffer_free(&gone->out);
    strlist_free(&gone->answer);
}
