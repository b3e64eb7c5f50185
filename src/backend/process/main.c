/* ctrun-keeper BROKER bwrap ARG...; see keeper.h. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/process/keeper.h"
#include "backend/process/unroot.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"

static char *const no_variables[] = {NULL};

/* The broker takes whatever goes wrong before the guest starts as bubblewrap's complaint. */
static _Noreturn void give_up(const error *err)
{
    dprintf(STDERR_FILENO, "bwrap: %s\n", err->message);
    _exit(EXIT_CTRUN_ERROR);
}

static _Noreturn void become_bubblewrap(char **command)
{
    error err;
    close(KEEPER_LISTENER);
    if (unroot_for(command, &err)) {
        execvpe(command[0], command, no_variables);
        fail(&err, ERROR_CONFINEMENT,
             "not found; tiers 1 and 2 need the package bubblewrap: install it, or set `backend: "
             "docker` in the profile");
    }
    give_up(&err);
}

static int open_process(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* 0 if it has none. */
static pid_t first_child(pid_t parent)
{
    error ignored;
    scoped(buffer) children = {0};
    autofree char *path = xformat("/proc/%d/task/%d/children", parent, parent);
    file_read(&children, path, MIB, &ignored);
    return (pid_t)strtol(buffer_text(&children), NULL, 10);
}

/* It shares all but the sandbox's PID namespace, so that the code can neither see nor trace it. */
static bool join_sandbox(pid_t bubblewrap)
{
    error ignored;
    pid_t pid = first_child(bubblewrap);
    autoclose int guest = open_process(pid);
    /* If it is bubblewrap's child still, the PID was not reused in between. */
    return guest >= 0 && first_child(bubblewrap) == pid && unroot(&ignored) &&
           setns(guest, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) ==
               0 &&
           unshare(CLONE_NEWPID) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static _Noreturn void become_recovery(pid_t bubblewrap, int stream)
{
    char *path = paths_program("ctrun-guest");
    int program = open(path, O_PATH | O_CLOEXEC);
    close(KEEPER_LISTENER);
    if (dup2(stream, STDIN_FILENO) < 0 || dup2(stream, STDOUT_FILENO) < 0 ||
        !join_sandbox(bubblewrap))
        _exit(EXIT_CTRUN_ERROR);
    /* Only a child enters the new PID namespace. The keeper inherits it. */
    if (fork() == 0)
        fexecve(program, (char *const[]){path, "--recover", NULL}, no_variables);
    _exit(0);
}

/* Returns once bubblewrap has exited, or with the connection that asked for its end. */
static int serve(pid_t bubblewrap, const char *broker)
{
    autoclose int exited = open_process(bubblewrap);
    struct pollfd watched[] = {{exited, POLLIN, 0}, {KEEPER_LISTENER, POLLIN, 0}};
    while (exited >= 0 && TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 &&
           !watched[0].revents) {
        keeper_request request;
        autoclose int caller = keeper_accept(&request);
        if (caller < 0)
            continue;
        if (request == KEEPER_DESTROY)
            return take_fd(&caller);
        if (request == KEEPER_NAME_BROKER)
            send(caller, broker, bytes_of(broker).size, MSG_NOSIGNAL);
        if (request == KEEPER_RECOVER && fork() == 0)
            become_recovery(bubblewrap, caller);
    }
    return -1;
}

/* A child's PID is safe to signal until it is reaped. The guest becomes a child when bubblewrap
 * dies, and can be reaped only when every process in its namespace has gone. */
static void end_children(void)
{
    for (pid_t child; (child = first_child(getpid())) > 0;) {
        kill(child, SIGKILL);
        process_wait(child);
    }
}

/* The stream must end when the sandbox does, so the keeper holds no part of it. */
static void let_go_of_descriptors(void)
{
    closefrom(KEEPER_FIRST_FILE);
    autoclose int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
}

int main(int argc, char **argv)
{
    error err;
    if (argc < 3) {
        fail(&err, ERROR_USAGE, "ctrun-keeper is started by the broker; see `ctrun --help`");
        return error_report(&err);
    }
    pid_t bubblewrap = prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0 ? fork() : -1;
    if (bubblewrap == 0)
        become_bubblewrap(argv + 2);
    if (bubblewrap < 0) {
        fail_errno(&err, ERROR_OVERLOADED, "cannot start");
        give_up(&err);
    }
    let_go_of_descriptors();
    autoclose int destroyer = serve(bubblewrap, argv[1]);
    end_children();
    return 0;
}
