#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void arrange_descriptors(posix_spawn_file_actions_t *actions, const process_spec *spec)
{
    /* Each goes by way of a number above them all, so that none overwrites another. */
    int count = (int)spec->fd_count, above = count;
    for (int i = 0; i < count; i++)
        if (spec->fds[i] >= above)
            above = spec->fds[i] + 1;
    for (int i = 0; i < count; i++) {
        if (spec->fds[i] < 0)
            posix_spawn_file_actions_addopen(actions, above + i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(actions, spec->fds[i], above + i);
    }
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, above + i, i);
    posix_spawn_file_actions_addclosefrom_np(actions, count);
}

bool process_spawn(pid_t *out, const process_spec *spec, error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    arrange_descriptors(&actions, spec);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (spec->own_session ? POSIX_SPAWN_SETSID : 0));

    int problem = posix_spawnp(out, spec->argv[0], &actions, &attributes, spec->argv,
                               spec->env ? spec->env : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = problem;
    return problem == 0 || fail_errno(err, ERROR_IO, "cannot start %s", spec->argv[0]);
}

int process_wait(pid_t pid)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return EXIT_CTRUN_ERROR;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool thread_spawn(void *(*body)(void *), void *argument, error *err)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, body, argument);
    if (errno != 0)
        return fail_errno(err, ERROR_OVERLOADED, "cannot start a thread");
    pthread_detach(thread);
    return true;
}
