/* The back end of tiers 1 and 2: the guest under bubblewrap, with no engine. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/backend.h"
#include "backend/process/bubblewrap.h"
#include "backend/process/keeper.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/random.h"

#define READ_SIZE (256 * KIB)

typedef struct {
    backend base;
    char *owner, *broker;
} process_backend;

typedef struct {
    guest_link base;
    int complaints; /* the sandbox's stderr, or -1 */
} process_link;

static bool link_read(guest_link *base, buffer *into, error *err)
{
    if (TEMP_FAILURE_RETRY(buffer_read(into, base->fd, READ_SIZE)) > 0)
        return true;
    scoped(buffer) said = {0};
    buffer_read(&said, ((process_link *)base)->complaints, sizeof err->message);
    return bubblewrap_explain(err, buffer_text(&said));
}

static void link_close(guest_link *base)
{
    close_fd(&base->fd);
    close_fd(&((process_link *)base)->complaints);
    strlist_free(&base->env);
    free(base);
}

/* Takes over both descriptors. */
static guest_link *link_new(const char *sandbox_id, int stream, int complaints)
{
    process_link *link = NEW(process_link);
    *link = (process_link){{.fd = stream, .read = link_read, .close = link_close}, complaints};
    snprintf(link->base.id, sizeof link->base.id, "%s", sandbox_id);
    strlist_set(&link->base.env, "PATH", BUBBLEWRAP_PATH);
    return &link->base;
}

/* The descriptors of a keeper that is about to start, and this side's ends of them. */
typedef struct {
    int fds[KEEPER_FIRST_FILE + BUBBLEWRAP_FILE_COUNT];
    int stream, complaints;
} plumbing;

static void plumbing_free(plumbing *p)
{
    for (size_t i = 0; i < COUNT(p->fds); i++)
        close_fd(&p->fds[i]);
    close_fd(&p->stream);
    close_fd(&p->complaints);
}

static bool open_streams(plumbing *p)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    p->stream = ends[0];
    p->fds[STDIN_FILENO] = ends[1];
    p->fds[STDOUT_FILENO] = fcntl(ends[1], F_DUPFD_CLOEXEC, 0);
    if (p->fds[STDOUT_FILENO] < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    p->complaints = ends[0];
    p->fds[STDERR_FILENO] = ends[1];
    return true;
}

static bool open_files(plumbing *p)
{
    for (size_t i = 0; i < BUBBLEWRAP_FILE_COUNT; i++) {
        bytes content = bytes_of(bubblewrap_files[i].content);
        int fd = p->fds[KEEPER_FIRST_FILE + i] = memfd_create("etc", MFD_CLOEXEC);
        if (fd < 0 || pwrite(fd, content.data, content.size, 0) != (ssize_t)content.size)
            return false;
    }
    return true;
}

static bool plumbing_open(plumbing *out, const char *owner, const char *sandbox_id, error *err)
{
    memset(out, -1, sizeof *out);
    if (!open_streams(out) || !open_files(out))
        return fail_errno(err, ERROR_OVERLOADED, "cannot open a sandbox's descriptors");
    out->fds[KEEPER_LISTENER] = keeper_listen(owner, sandbox_id, err);
    return out->fds[KEEPER_LISTENER] >= 0;
}

static void *reap(void *keeper)
{
    autofree pid_t *pid = keeper;
    process_wait(*pid);
    return NULL;
}

static bool start_keeper(const process_backend *self, const confinement *c, const plumbing *p,
                         error *err)
{
    autofree char *guest = paths_program("ctrun-guest");
    scoped(strlist) argv = {0};
    strlist_adopt(&argv, paths_program("ctrun-keeper"));
    strlist_add(&argv, self->broker);
    bubblewrap_guest_command(&argv, c, guest, KEEPER_FIRST_FILE);

    pid_t pid;
    process_spec spec = {
        .argv = argv.items, .fds = p->fds, .fd_count = COUNT(p->fds), .own_session = true};
    if (!process_spawn(&pid, &spec, err))
        return false;
    pid_t *keeper = NEW(pid_t);
    *keeper = pid;
    if (thread_spawn(reap, keeper, err))
        return true;
    kill(pid, SIGKILL);
    reap(keeper);
    return false;
}

static guest_link *start(backend *base, const confinement *c, error *err)
{
    const process_backend *self = (process_backend *)base;
    random_id id = random_id_new();
    scoped(plumbing) p;
    if (!plumbing_open(&p, self->owner, id.text, err) || !start_keeper(self, c, &p, err))
        return NULL;
    return link_new(id.text, take_fd(&p.stream), take_fd(&p.complaints));
}

static guest_link *recover(backend *base, const char *sandbox_id, error *err)
{
    int stream = keeper_ask(((process_backend *)base)->owner, sandbox_id, KEEPER_RECOVER, err);
    return stream < 0 ? NULL : link_new(sandbox_id, stream, -1);
}

/* Waits for the whole answer. False if the keeper has gone. */
static bool ask(buffer *answer, backend *base, const char *sandbox_id, keeper_request request)
{
    error ignored;
    autoclose int fd = keeper_ask(((process_backend *)base)->owner, sandbox_id, request, &ignored);
    return fd >= 0 && file_read_fd(answer, fd, sandbox_id, KIB, &ignored);
}

static void destroy(backend *base, const char *sandbox_id)
{
    scoped(buffer) nothing = {0};
    ask(&nothing, base, sandbox_id, KEEPER_DESTROY);
}

static void sweep(backend *base, sweep_filter *abandoned, void *context)
{
    scoped(strlist) ids = {0};
    keeper_list(&ids, ((process_backend *)base)->owner);
    strlist_each (id, &ids) {
        scoped(buffer) broker = {0};
        if (ask(&broker, base, id, KEEPER_NAME_BROKER) &&
            abandoned(context, id, buffer_text(&broker)))
            destroy(base, id);
    }
}

static bool resolve_image(backend *base, confinement *c, const image_query *query, progress *p,
                          error *err)
{
    (void)base, (void)c, (void)query, (void)p, (void)err;
    return true;
}

static void equivalent_command(backend *base, strlist *out, const confinement *c,
                               const strlist *command)
{
    (void)base;
    bubblewrap_plain_command(out, c, command);
}

backend *process_backend_new(const backend_identity *identity)
{
    process_backend *self = NEW(process_backend);
    self->base = (backend){
        .name = "process",
        .resolve_image = resolve_image,
        .start = start,
        .recover = recover,
        .destroy = destroy,
        .sweep = sweep,
        .equivalent_command = equivalent_command,
    };
    self->owner = xstrdup(identity->owner);
    self->broker = xstrdup(identity->broker);
    return &self->base;
}
