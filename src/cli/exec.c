#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/launch.h"

static const option exec_options[] = {
    {"code", 'c', OPTION_TEXT, offsetof(launch, code), "CODE", "run this code"},
    {"repl", 0, OPTION_FLAG, offsetof(launch, repl), NULL,
     "keep variables from call to call in the session"},
    {0},
};

static const command_line exec_line = {
    .usage =
        "exec [OPTIONS] FILE [ARG...]\nexec [OPTIONS] -c CODE [ARG...]\nexec [OPTIONS] - [ARG...]",
    .description =
        "Runs source code in a fresh sandbox. The language comes from --lang, the file's\n"
        "extension or its #! line; code from -c or stdin is Python unless --lang says\n"
        "otherwise. Options end at FILE.",
    .examples = "ctrun exec code.py --verbose\n"
                "ctrun exec --json --timeout 5s --memory 128m -c 'print(6 * 7)'\n"
                "echo 'ls /' | ctrun exec --lang shell -\n"
                "ctrun exec -p data-science -f sales.csv -o out chart.py\n"
                "ctrun exec -s alice --repl -c 'total = 41'",
    .options = {exec_options, sandbox_option_table, launch_option_table},
    .ends_at_operand = true,
};

/* Among a copy of the current folder, a script keeps its place, and so finds its neighbours. */
static char *name_in_sandbox(const launch *l)
{
    autofree char *here = launch_copies_here(l) ? getcwd(NULL, 0) : NULL;
    autofree char *real = here ? realpath(l->script, NULL) : NULL;
    const char *relative = real ? path_beneath(real, here) : NULL;
    return relative ? path_join(SANDBOX_WORK, relative) : xstrdup(basename(l->script));
}

static bool read_source(launch *l, const char *operand, error *err)
{
    l->stdin_used = text_equal(operand, "-");
    if (l->stdin_used)
        return file_read_fd(&l->source, STDIN_FILENO, "the code on stdin", WIRE_MOST_CODE, err);

    l->script = operand;
    if (!file_read(&l->source, operand, WIRE_MOST_CODE, err))
        return err->code == ERROR_NOT_FOUND &&
               fail(err, ERROR_NOT_FOUND,
                    "there is no file %s; pass code with -c, or a command with `ctrun run`",
                    operand);
    /* A descriptor, as from the shell's <(...), has no name to keep. */
    if (path_beneath(operand, "/dev/fd"))
        return true;
    autofree char *name = name_in_sandbox(l);
    json_set(l->request, "file", cJSON_CreateString(name));
    return true;
}

static bool prepare_code(launch *l, error *err)
{
    strlist arguments = l->operands;
    if (l->code) {
        buffer_append_text(&l->source, l->code);
    } else if (arguments.count == 0) {
        return fail(err, ERROR_USAGE, "nothing to run; give a file, -c CODE, or - for stdin");
    } else {
        arguments = (strlist){arguments.items + 1, arguments.count - 1};
        if (!read_source(l, l->operands.items[0], err))
            return false;
    }
    json_set_strings(l->request, "args", &arguments);
    if (l->repl)
        json_set_bool(l->request, "repl", true);
    return true;
}

int command_exec(char **argv)
{
    return launch_main(argv, &exec_line, prepare_code);
}
