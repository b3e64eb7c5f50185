#include "guest/restrict_loader.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/restrict_filter.h"

/* It lasts as long as the guest. */
static struct {
    struct stat *loaders;
    size_t loader_count;
    int listener;
    pid_t thread;
    sem_t started;
} guard;

static bool may_start(pid_t pid)
{
    char path[32];
    struct stat program;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (stat(path, &program) < 0)
        return false;
    for (size_t i = 0; i < guard.loader_count; i++)
        if (program.st_dev == guard.loaders[i].st_dev && program.st_ino == guard.loaders[i].st_ino)
            return false;
    return true;
}

static void answer(const struct seccomp_notif *call)
{
    struct seccomp_notif_resp go_on = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (may_start((pid_t)call->pid))
        ioctl(guard.listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
    else if (ioctl(guard.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0)
        kill((pid_t)call->pid, SIGKILL);
}

static void *watch(void *unused)
{
    guard.thread = gettid();
    sem_post(&guard.started);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(guard.listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            answer(&call);
        else if (errno != EINTR && errno != ENOENT) /* ENOENT: the caller has died */
            abort();
    }
    return unused;
}

static bool start_watching(error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&guard.started, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = problem;
    return (problem == 0 && sem_wait(&guard.started) == 0) ||
           fail_errno(err, ERROR_CONFINEMENT, "cannot start the guest's second thread");
}

bool loader_guard_start(pid_t *thread_out, const strlist *loaders, error *err)
{
    guard.loaders = xcalloc(loaders->count, sizeof *guard.loaders);
    strlist_each (path, loaders)
        if (stat(path, &guard.loaders[guard.loader_count++]) < 0)
            return fail_errno(err, ERROR_CONFINEMENT, "cannot inspect %s", path);

    filter f = {0};
    filter_add(&f, &(filter_rule){.call = SYS_set_tid_address, .action = SECCOMP_RET_USER_NOTIF},
               1);
    guard.listener = filter_install(&f, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (guard.listener < 0)
        return fail_errno(err, ERROR_CONFINEMENT,
                          "commands.allow needs a seccomp listener; run ctrun outside whatever "
                          "holds one already, or use a profile without commands.allow");
    if (!start_watching(err))
        return false;
    *thread_out = guard.thread;
    return true;
}
