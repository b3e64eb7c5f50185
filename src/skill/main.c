/* ctrun skill */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/result.h"
#include "base/text.h"
#include "client/approval_prompt.h"
#include "client/interrupt.h"
#include "skill/registry.h"
#include "skill/skill.h"
#include "skill/verbatim.h"

typedef struct {
    bool json;
    const char *profile;
    strlist operands;
} arguments;

static void arguments_free(arguments *a)
{
    strlist_free(&a->operands);
}

static const option json_option[] = {
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static const option profile_option[] = {
    {"profile", 'p', OPTION_TEXT, offsetof(arguments, profile), "PROFILE|FILE",
     "the profile that the skill will run under"},
    {0},
};

static bool parse(arguments *a, const command_line *line, size_t least, size_t most, char **argv,
                  error *err)
{
    return options_parse(a, &a->operands, line, argv, err) &&
           operands_check(&a->operands, least, most, line, err);
}

static int command_ls(char **argv)
{
    static const command_line line = {
        .usage = "skill ls [--json]",
        .description = "Lists the skills that have been added.",
        .options = {json_option},
    };
    static const column columns[] = {
        {"NAME", "name", COLUMN_PLAIN},     {"IMAGE", "image", COLUMN_PLAIN},
        {"ADDED", "added", COLUMN_PLAIN},   {"ORIGIN", "origin", COLUMN_PLAIN},
        {"FOLDER", "folder", COLUMN_PLAIN}, {0},
    };
    scoped(arguments) a = {0};
    error err;
    owned(cJSON) *records = parse(&a, &line, 0, 0, argv, &err) ? registry_list(&err) : NULL;
    if (!records)
        return listing_fail(&err, a.json);
    listing_print(records, columns, a.json);
    return 0;
}

/* A bare name that is no folder here may be one of the skills that come with ctrun. */
static char *find_folder(const char *given)
{
    error ignored;
    if (!registry_check_name(given, &ignored) || access(given, F_OK) == 0)
        return xstrdup(given);
    autofree char *relative = xformat("../../share/ctrun/skills/%s", given);
    autofree char *shipped = paths_program(relative);
    return access(shipped, F_OK) == 0 ? take(shipped) : xstrdup(given);
}

static int command_add(char **argv)
{
    static const command_line line = {
        .usage = "skill add [OPTIONS] DIR",
        .description = "Pins the files that DIR now holds, and the image that they run in.\n"
                       "In place of DIR, calculator-python and calculator-node come with ctrun.",
        .options = {profile_option, json_option},
    };
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, &line, 1, 1, argv, &err))
        return listing_fail(&err, a.json);
    autofree char *folder = find_folder(a.operands.items[0]);
    owned(cJSON) *record = skill_add(folder, a.profile, &err);
    if (!record)
        return listing_fail(&err, a.json);

    if (a.json)
        subcommand_print_json(record);
    else
        say("added %s: %d files of %s, in %s", json_string(record, "name"),
            cJSON_GetArraySize(json_get(record, "files")), json_string(record, "folder"),
            json_string(record, "image"));
    return 0;
}

static int command_rm(char **argv)
{
    static const command_line line = {
        .usage = "skill rm SKILL",
        .description = "Forgets a skill. Its folder stays as it is.",
    };
    scoped(arguments) a = {0};
    error err;
    bool removed = parse(&a, &line, 1, 1, argv, &err) && registry_remove(a.operands.items[0], &err);
    return removed ? 0 : error_report(&err);
}

static cJSON *read_input(const char *given, error *err)
{
    scoped(buffer) text = {0};
    if (!given && !file_read_fd(&text, STDIN_FILENO, "stdin", SKILL_MOST_INPUT, err))
        return NULL;
    cJSON *input = verbatim_parse(given ? bytes_of(given) : buffer_bytes(&text), err);
    if (!input)
        fail_context(err, "the input must be a JSON object, on stdin or after the name");
    return input;
}

static cJSON *run(const strlist *operands, error *err)
{
    owned(cJSON) *record = registry_read(operands->items[0], err);
    owned(cJSON) *input = record ? read_input(operands->items[1], err) : NULL;
    owned(client) *c = input ? client_connect(BROKER_SHARED, err) : NULL;
    if (!c)
        return NULL;
    client_call hooks = {.cancel_fd = interrupt_watch(),
                         .on_approval = approval_prompt_is_possible() ? approval_prompt : NULL};
    return skill_run(c, record, input, &hooks);
}

static bool print_plainly(const cJSON *result)
{
    file_write_all(STDERR_FILENO, bytes_of(json_string(result, "stderr")));
    const cJSON *notice, *output = json_get(result, "output");
    cJSON_ArrayForEach (notice, json_get(result, "notices"))
        say("%s", notice->valuestring);
    error err;
    if (!result_check(result, &err))
        error_report(&err);
    return !output || json_write_line(STDOUT_FILENO, output);
}

static int command_run(char **argv)
{
    static const command_line line = {
        .usage = "skill run [--json] SKILL [INPUT]",
        .description = "Verifies a skill and runs it in a fresh sandbox. Its input, from INPUT or\n"
                       "stdin, and its output are JSON.",
        .examples = "ctrun skill run calculator-python '{\"expression\": \"6 * 7\"}'",
        .options = {json_option},
    };
    scoped(arguments) a = {0};
    error err;
    owned(cJSON) *result = parse(&a, &line, 1, 2, argv, &err) ? run(&a.operands, &err) : NULL;
    if (!result)
        return listing_fail(&err, a.json);
    if (a.json ? json_write_line(STDOUT_FILENO, result) : print_plainly(result))
        return result_exit_code(result);
    fail_errno(&err, ERROR_IO, "cannot write the output");
    return error_report(&err);
}

int main(int argc, char **argv)
{
    static const subcommand commands[] = {
        {"ls", command_ls, "list the skills"},
        {"add", command_add, "pin a reviewed script, with its files and image"},
        {"run", command_run, "verify a skill and run it"},
        {"rm", command_rm, "forget a skill"},
        {0},
    };
    (void)argc;
    signal(SIGPIPE, SIG_IGN);
    return subcommand_run("ctrun skill", commands, NULL, argv);
}
