#include "cli/commands.h"
#include "cli/launch.h"

static const command_line run_line = {
    .usage = "run [OPTIONS] COMMAND [ARG...]",
    .description =
        "Runs a program of the image in a fresh sandbox. The arguments are passed as they\n"
        "are, through no shell. Options end at COMMAND.",
    .examples = "ctrun run python3 --version\n"
                "ctrun run --here python3 -m unittest\n"
                "ctrun run -s alice sh -c 'ls | wc -l'\n"
                "ctrun run --allow-host example.com curl -sI https://example.com",
    .options = {sandbox_option_table, launch_option_table},
    .ends_at_operand = true,
};

static bool prepare_command(launch *l, error *err)
{
    json_set_strings(l->request, "command", &l->operands);
    return l->operands.count > 0 || fail(err, ERROR_USAGE, "nothing to run; give a command");
}

int command_run(char **argv)
{
    return launch_main(argv, &run_line, prepare_command);
}
