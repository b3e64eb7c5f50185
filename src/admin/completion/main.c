/* `ctrun completion`: the shells' scripts, and the answers that they ask for at each Tab. */
#include "admin/completion/words.h"
#include "base/embed.h"
#include "base/options.h"

extern const embedded_file completion_scripts[];

static int print_script(char **argv, const char *example)
{
    autofree char *usage = xformat("completion %s", argv[0]), *file = xformat("ctrun.%s", argv[0]);
    command_line line = {
        .usage = usage,
        .description = "Prints the script, for a shell that does not find the installed one.",
        .examples = example,
    };
    scoped(strlist) operands = {0};
    error err;
    if (!options_parse(NULL, &operands, &line, argv, &err) ||
        !operands_check(&operands, 0, 0, &line, &err))
        return error_report(&err);
    fputs(embedded_find(completion_scripts, file)->content.data, stdout);
    return 0;
}

static int bash(char **argv)
{
    return print_script(argv, "source <(ctrun completion bash)");
}

static int zsh(char **argv)
{
    return print_script(argv, "source <(ctrun completion zsh)");
}

static int fish(char **argv)
{
    return print_script(argv, "ctrun completion fish | source");
}

static int words(char **argv)
{
    static const command_line line = {
        .usage = "completion words -- [WORD...]",
        .description =
            "Lists what may stand in place of the last word of a ctrun command, after a line\n"
            "that says which paths fit too: files, folders or none.",
        .examples = "ctrun completion words -- exec --profile ''",
    };
    scoped(strlist) operands = {0};
    error err;
    if (!options_parse(NULL, &operands, &line, argv, &err))
        return error_report(&err);
    words_complete(&operands);
    return 0;
}

int main(int argc, char **argv)
{
    static const subcommand subcommands[] = {
        {"bash", bash, "print the script for bash"},
        {"zsh", zsh, "print the script for zsh"},
        {"fish", fish, "print the script for fish"},
        {"words", words, "complete a command line, as those scripts do"},
        {0},
    };
    (void)argc;
    return subcommand_run("ctrun completion", subcommands, NULL, argv);
}
