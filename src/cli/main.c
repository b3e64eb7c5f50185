#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/options.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/commands.h"

/* What needs more libraries than cJSON is a program of its own, so that a run does not load them.
 */
static int delegate(char **argv)
{
    autofree char *name = xformat("ctrun-%s", argv[0]), *program = paths_program(name);
    argv[0] = program;
    execv(program, argv);
    error err;
    fail_errno(&err, ERROR_INTERNAL, "ctrun is not installed whole: %s", program);
    return error_report(&err);
}

static const subcommand commands[] = {
    {"exec", command_exec, "run source code in a fresh sandbox"},
    {"run", command_run, "run a program of the image in a fresh sandbox"},
    {"shell", command_shell, "open a terminal in a sandbox"},
    {"session", command_session, "list, remove, copy to and from, save and load sessions"},
    {"batch", delegate, "run many jobs, one to a line of JSON"},
    {"mcp", delegate, "serve the Model Context Protocol on stdio"},
    {"serve", delegate, "serve the HTTP API"},
    {"agent", delegate, "let a model work on a task in a sandbox"},
    {"skill", delegate, "list, add and run skills"},
    {"profile", delegate, "list, show and check profiles"},
    {"image", delegate, "list, build and pull images"},
    {"package", delegate, "list and prune the packages that --with has cached"},
    {"audit", delegate, "read, sum up and verify the audit log"},
    {"approvals", delegate, "answer the requests that wait for a person"},
    {"doctor", delegate, "check the engine and this machine"},
    {"selftest", delegate, "try to break out of a profile's sandbox"},
    {"warm", command_warm, "fill the pool of sandboxes"},
    {"status", command_status, "show the broker and its pool"},
    {"stop", command_stop, "save the sessions and stop the broker"},
    {"completion", delegate, "set up Tab in bash, zsh or fish"},
    {0},
};

static const char examples[] = "Examples:\n"
                               "  ctrun exec code.py\n"
                               "  ctrun exec --json --timeout 5s -c 'print(6 * 7)'\n"
                               "  ctrun exec -f sales.csv -o out chart.py\n"
                               "  ctrun run -s alice ls -l\n";

/* Otherwise a socket could become stdout, and get what was meant for the user. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_CTRUN_ERROR);
}

int main(int argc, char **argv)
{
    fill_standard_streams();
    signal(SIGPIPE, SIG_IGN);
    if (argc == 2 && text_equal(argv[1], "--version")) {
        puts("ctrun " CTRUN_VERSION);
        return 0;
    }
    return subcommand_run("ctrun", commands, examples, argv);
}
