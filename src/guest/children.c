#include "guest/children.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "guest/restrict.h"

static int tag_limit;

bool children_init(children *all, error *err)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    struct rlimit locks;
    /* gVisor lets nobody set the first, and has no use for the second either. */
    bool settable = getrlimit(RLIMIT_LOCKS, &locks) == 0 && setrlimit(RLIMIT_LOCKS, &locks) == 0;
    tag_limit = settable ? RLIMIT_LOCKS : RLIMIT_RSS;
    if (sigprocmask(SIG_BLOCK, &wanted, NULL) < 0 || getrlimit(tag_limit, &locks) < 0)
        return fail_errno(err, ERROR_INTERNAL, "cannot watch processes");
    all->last_tag = MIN(locks.rlim_max, (rlim_t)1 << 62);
    all->signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    return all->signals >= 0 || fail_errno(err, ERROR_INTERNAL, "cannot watch processes");
}

rlim_t children_new_tag(children *all)
{
    return --all->last_tag;
}

static void reap(children *all)
{
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
        child *c;
        LIST_FOREACH (c, &all->watched, link) {
            if (c->pid == pid && !c->exited) {
                c->exited = true;
                c->status = status;
                c->usage = usage;
            }
        }
    }
}

/* A background program would die of SIGPIPE if its pipe were closed, and block if it were not read.
 */
static bool discard_output(int *fd, poller *p)
{
    static char scratch[64 * KIB];
    if (poller_ready(p, *fd, POLLIN)) {
        ssize_t got = read(*fd, scratch, sizeof scratch);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            close_fd(fd);
    }
    return *fd >= 0;
}

bool child_discard_output(child *c, poller *p)
{
    bool stdout_open = discard_output(&c->streams[STDOUT_FILENO], p);
    return discard_output(&c->streams[STDERR_FILENO], p) || stdout_open;
}

void children_advance(children *all, poller *p)
{
    struct signalfd_siginfo notice;
    if (poller_ready(p, all->signals, POLLIN) && read(all->signals, &notice, sizeof notice) > 0)
        reap(all);

    for (child *c = LIST_FIRST(&all->released), *next; c; c = next) {
        next = LIST_NEXT(c, link);
        if (!child_discard_output(c, p)) {
            LIST_REMOVE(c, link);
            free(c);
        }
    }
}

static void close_streams(int streams[3])
{
    for (int i = 0; i < 3; i++)
        close_fd(&streams[i]);
}

static bool open_pipes(int ours[3], int theirs[3])
{
    for (int i = 0; i < 3; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        ours[i] = ends[i == STDIN_FILENO];
        theirs[i] = ends[i != STDIN_FILENO];
        if (!fd_set_nonblocking(ours[i]))
            return false;
    }
    return true;
}

static bool open_terminal(int ours[3], int theirs[3], const struct winsize *size)
{
    if (openpty(&ours[0], &theirs[0], NULL, NULL, size) < 0)
        return false;
    ours[1] = dup(ours[0]);
    theirs[1] = dup(theirs[0]);
    theirs[2] = dup(theirs[0]);
    return ours[1] >= 0 && theirs[1] >= 0 && theirs[2] >= 0 && fd_set_nonblocking(ours[0]);
}

static child *open_streams(children *all, int theirs[3], const struct winsize *terminal, error *err)
{
    autofree child *c = NEW(child);
    *c = (child){.streams = {-1, -1, -1}, .on_terminal = terminal != NULL};
    theirs[0] = theirs[1] = theirs[2] = -1;
    if (!(terminal ? open_terminal(c->streams, theirs, terminal)
                   : open_pipes(c->streams, theirs))) {
        fail_errno(err, ERROR_SANDBOX_BUSY, "cannot open the program's standard streams");
        close_streams(c->streams);
        close_streams(theirs);
        return NULL;
    }
    LIST_INSERT_HEAD(&all->watched, c, link);
    return take(c);
}

child *child_prepare(children *all, int theirs[3], error *err)
{
    return open_streams(all, theirs, NULL, err);
}

/* Leaves exactly `count` descriptors open, numbered from 0. */
static bool keep_descriptors(int *fds, int count)
{
    for (int i = 0; i < count; i++)
        if ((fds[i] = fcntl(fds[i], F_DUPFD, count)) < 0)
            return false;
    for (int i = 0; i < count; i++)
        if (dup2(fds[i], i) < 0)
            return false;
    closefrom(count);
    return true;
}

/* The kernel should kill the code, not the guest. The file is ours only while we are dumpable,
 * which is safe once the stream to the broker is closed and every restriction is in place. */
static void volunteer_for_oom(void)
{
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
    autoclose int fd = open("/proc/self/oom_score_adj", O_WRONLY);
    file_write_all(fd, bytes_of("1000"));
}

_Noreturn static void become(const program *prog, const int streams[3])
{
    int fds[5] = {streams[0], streams[1], streams[2]};
    if (prog->extra)
        memcpy(fds + 3, prog->extra, 2 * sizeof *fds);
    if (!keep_descriptors(fds, prog->extra ? 5 : 3) || !restrict_child())
        _exit(126);
    volunteer_for_oom();

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (prog->tag)
        setrlimit(tag_limit, &(struct rlimit){prog->tag, prog->tag});

    environ = prog->env->items;
    if (setsid() >= 0 && (!prog->terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
        chdir(prog->folder) == 0)
        execvp(prog->argv->items[0], prog->argv->items);

    bool missing = errno == ENOENT;
    say("%s: %s", prog->argv->items[0], missing ? "command not found" : strerror(errno));
    _exit(missing ? 127 : 126);
}

child *child_start(children *all, const program *prog, error *err)
{
    int theirs[3];
    child *c = open_streams(all, theirs, prog->terminal, err);
    if (!c)
        return NULL;

    pid_t pid = fork();
    if (pid == 0)
        become(prog, theirs);
    close_streams(theirs);
    if (pid > 0) {
        c->pid = pid;
        return c;
    }
    fail(err, ERROR_SANDBOX_BUSY,
         "cannot start a program: what runs in the background has used up the session's %s; "
         "wait for it, or save the session's files and remove it",
         errno == EAGAIN ? "pids" : "memory");
    child_release(all, c);
    return NULL;
}

void child_tag(const child *c, rlim_t tag)
{
    prlimit(c->pid, tag_limit, &(struct rlimit){tag, tag}, NULL);
}

void child_release(children *all, child *c)
{
    if (c->pid > 0 && !c->exited)
        kill(c->pid, SIGKILL);
    close_fd(&c->streams[STDIN_FILENO]);
    LIST_REMOVE(c, link);
    LIST_INSERT_HEAD(&all->released, c, link);
}

/* A tag below the last one given out is one that a process made up in order to hide. */
static bool carries(const children *all, pid_t pid, rlim_t tag)
{
    struct rlimit locks;
    return prlimit(pid, tag_limit, NULL, &locks) == 0 &&
           (locks.rlim_max == tag || locks.rlim_max < all->last_tag);
}

/* Nothing is reaped during the walk, so a process that forks and exits to stay ahead of it still
 * leaves a zombie to be counted. */
size_t children_kill(children *all, rlim_t tag, pid_t spared)
{
    reap(all);
    if (tag == 0 && spared == 0)
        return kill(-1, SIGKILL) == 0;

    scoped(strlist) names = {0};
    size_t count = !folder_list(&names, AT_FDCWD, "/proc");
    strlist_each (name, &names) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 1 && pid != spared && (tag == 0 || carries(all, pid, tag))) {
            kill(pid, SIGKILL);
            count++;
        }
    }
    return count;
}

uint64_t process_settings(pid_t pid)
{
    enum { IOPRIO_OF_PROCESS = 1 };
    struct {
        struct rlimit limits[RLIM_NLIMITS];
        cpu_set_t cpus;
        uint64_t scheduling[8];
        long nice, io_priority;
    } settings;
    memset(&settings, 0, sizeof settings);
    for (int i = 0; i < RLIM_NLIMITS; i++)
        prlimit(pid, i, NULL, &settings.limits[i]);
    sched_getaffinity(pid, sizeof settings.cpus, &settings.cpus);
    syscall(SYS_sched_getattr, pid, settings.scheduling, sizeof settings.scheduling, 0);
    settings.nice = getpriority(PRIO_PROCESS, (id_t)pid);
    settings.io_priority = syscall(SYS_ioprio_get, IOPRIO_OF_PROCESS, pid);
    return text_hash((bytes){(const char *)&settings, sizeof settings});
}
