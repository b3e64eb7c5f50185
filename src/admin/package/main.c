/* ctrun package: the cache behind --with. */
#include "backend/docker/layer.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/units.h"
#include "packages/cache.h"

typedef struct {
    bool json;
    const char *unused_for;
    strlist operands;
} arguments;

static const option json_option[] = {
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static const column columns[] = {
    {"PACKAGES", "packages", COLUMN_PLAIN},   {"FROM", "manager", COLUMN_PLAIN},
    {"IMAGE", "image", COLUMN_PLAIN},         {"SIZE", "size", COLUMN_SIZE},
    {"LAST USED", "last_used", COLUMN_PLAIN}, {0},
};

static void arguments_free(arguments *a)
{
    strlist_free(&a->operands);
}

static bool read_arguments(arguments *out, const command_line *line, char **argv, error *err)
{
    return options_parse(out, &out->operands, line, argv, err) &&
           operands_check(&out->operands, 0, 0, line, err);
}

static int list(char **argv)
{
    static const command_line line = {
        .usage = "package ls [--json]",
        .description = "Lists the sets of packages that --with has installed.",
        .options = {json_option},
    };
    scoped(arguments) a = {0};
    error err;
    if (!read_arguments(&a, &line, argv, &err))
        return listing_fail(&err, a.json);
    autofree char *state = paths_state();
    owned(cJSON) *rows = cache_list(state);
    listing_print(rows, columns, a.json);
    return 0;
}

static int prune(char **argv)
{
    static const option options[] = {
        {"unused-for", 0, OPTION_TEXT, offsetof(arguments, unused_for), "7d",
         "spare what has been used within this time"},
        {0},
    };
    static const command_line line = {
        .usage = "package prune [--unused-for 7d] [--json]",
        .description = "Empties the cache, and lists what it removed. The next run that needs a\n"
                       "package installs it again, in its newest version.",
        .options = {options, json_option},
    };
    scoped(arguments) a = {0};
    uint64_t idle_ms = 0;
    error err;
    if (!read_arguments(&a, &line, argv, &err) ||
        (a.unused_for && !parse_duration(&idle_ms, a.unused_for, &err)))
        return listing_fail(&err, a.json);

    autofree char *state = paths_state();
    owned(cJSON) *rows = cache_prune(state, (time_t)(idle_ms / 1000), UINT64_MAX);
    owned(engine) *e = engine_new();
    for (const cJSON *row = rows->child; row; row = row->next)
        layer_discard(e, json_string(row, "id"));
    layers_prune(e);
    listing_print(rows, columns, a.json);
    return 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    static const subcommand commands[] = {
        {"ls", list, "list the cached packages"},
        {"prune", prune, "remove cached packages"},
        {0},
    };
    return subcommand_run("ctrun package", commands, NULL, argv);
}
