#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/launch.h"

static const command_line shell_line = {
    .usage = "shell [OPTIONS]",
    .description =
        "Opens a shell on a terminal in a sandbox. Without --session, the sandbox goes when\n"
        "the shell ends. On a terminal, --timeout is 12h unless you give another.",
    .examples = "ctrun shell\nctrun shell -s alice",
    .options = {sandbox_option_table, launch_option_table},
};

static bool prepare_shell(launch *l, error *err)
{
    if (l->operands.count > 0)
        return fail(err, ERROR_USAGE, "shell takes no command; use `ctrun run`");
    char *words[] = {"sh", "-c", "command -v bash >/dev/null && exec bash; exec sh", NULL};
    json_set_strings(l->request, "command", &(strlist){words, COUNT(words) - 1});

    struct winsize size;
    l->on_terminal =
        !l->json && isatty(STDOUT_FILENO) && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0;
    if (!l->on_terminal)
        return true;
    json_set_number(l->request, "rows", size.ws_row ? size.ws_row : 24);
    json_set_number(l->request, "columns", size.ws_col ? size.ws_col : 80);
    if (!l->sandbox.timeout)
        l->sandbox.timeout = "12h";
    if (!strlist_get(&l->sandbox.env, "TERM") && !strlist_has(&l->sandbox.env, "TERM"))
        strlist_add(&l->sandbox.env, "TERM=xterm-256color");
    return true;
}

int command_shell(char **argv)
{
    return launch_main(argv, &shell_line, prepare_shell);
}
