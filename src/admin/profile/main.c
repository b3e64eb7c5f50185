/* `ctrun profile`: lists, shows and checks profiles, with no broker and no engine. */
#include <unistd.h>

#include "base/file.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/text.h"
#include "profile/profile.h"

typedef struct {
    bool json;
    strlist operands;
    char *config_folder;
} arguments;

static const option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static void arguments_free(arguments *a)
{
    strlist_free(&a->operands);
    free(a->config_folder);
}

static bool read_arguments(arguments *out, const command_line *line, char **argv, size_t least,
                           size_t most, error *err)
{
    out->config_folder = paths_config();
    return options_parse(out, &out->operands, line, argv, err) &&
           operands_check(&out->operands, least, most, line, err);
}

/* The profile as a run would get it, ceiling included. With no operand it is the default one. */
static bool load_effective(profile *out, const arguments *a, bool is_path, error *err)
{
    const char *operand = a->operands.count ? a->operands.items[0] : NULL;
    autofree char *cwd = getcwd(NULL, 0);
    autofree char *reference = operand && (is_path || paths_is_profile_file(operand))
                                   ? path_join(cwd ? cwd : "/", operand)
                                   : xstrdup(operand);
    return profile_load(out, a->config_folder, reference, err) &&
           profile_finish(out, NULL, a->config_folder, err);
}

/* A broken profile is listed with its fault, so that it does not hide the others. */
static cJSON *summarize(const char *config_folder, const char *name)
{
    scoped(profile) p = {0};
    error err;
    bool valid = profile_load(&p, config_folder, name, &err);
    cJSON *row = cJSON_CreateObject();
    json_set_text(row, "name", name);
    json_set_bool(row, "valid", valid);
    json_set_text(row, "tier", valid ? tier_name(p.tier) : NULL);
    json_set_text(row, "source", valid && !p.path ? "shipped" : p.path);
    json_set_text(row, "description", valid ? p.description : err.message);
    return row;
}

static int list(char **argv)
{
    static const command_line line = {
        .usage = "profile ls [--json]",
        .description = "Lists the shipped profiles and your own.",
        .options = {options},
    };
    static const column columns[] = {
        {"NAME", "name", COLUMN_PLAIN},
        {"TIER", "tier", COLUMN_PLAIN},
        {"SOURCE", "source", COLUMN_PLAIN},
        {"DESCRIPTION", "description", COLUMN_PLAIN},
        {0},
    };
    scoped(arguments) a = {0};
    error err;
    if (!read_arguments(&a, &line, argv, 0, 0, &err))
        return listing_fail(&err, a.json);

    scoped(strlist) names = {0};
    profile_names(&names, a.config_folder);
    owned(cJSON) *rows = cJSON_CreateArray();
    strlist_each (name, &names)
        cJSON_AddItemToArray(rows, summarize(a.config_folder, name));
    listing_print(rows, columns, a.json);
    return 0;
}

static int show(char **argv)
{
    static const command_line line = {
        .usage = "profile show [--json] [PROFILE|FILE]",
        .description =
            "Prints every setting of a profile, or of the default one, as a run gets it.",
        .examples = "ctrun profile show strict > team.yaml",
        .options = {options},
    };
    scoped(arguments) a = {0};
    scoped(profile) p = {0};
    error err;
    if (!read_arguments(&a, &line, argv, 0, 1, &err) || !load_effective(&p, &a, false, &err))
        return listing_fail(&err, a.json);

    if (a.json) {
        owned(cJSON) *settings = profile_to_json(&p);
        subcommand_print_json(settings);
    } else {
        autofree char *yaml = profile_to_yaml(&p);
        fputs(yaml, stdout);
    }
    return 0;
}

static int check(char **argv)
{
    static const command_line line = {
        .usage = "profile check [--json] FILE",
        .description = "Says whether a profile is valid and within the ceiling.",
        .examples = "ctrun profile check team.yaml",
        .options = {options},
    };
    scoped(arguments) a = {0};
    scoped(profile) p = {0};
    error err;
    if (!read_arguments(&a, &line, argv, 1, 1, &err) ||
        !load_effective(&p, &a, access(a.operands.items[0], F_OK) == 0, &err))
        return listing_fail(&err, a.json);

    if (a.json) {
        owned(cJSON) *report = cJSON_CreateObject();
        json_set_text(report, "status", "ok");
        json_set(report, "settings", profile_to_json(&p));
        subcommand_print_json(report);
    } else {
        autofree char *name = text_printable(a.operands.items[0]);
        printf("%s: ok, tier %d (%s)\n", name, p.tier, tier_name(p.tier));
    }
    return 0;
}

static int print_schema(char **argv)
{
    static const command_line line = {
        .usage = "profile schema",
        .description = "Prints the JSON Schema of a profile's file, for an editor.",
        .examples = "ctrun profile schema > profile.schema.json",
    };
    scoped(arguments) a = {0};
    error err;
    owned(cJSON) *keys =
        read_arguments(&a, &line, argv, 0, 0, &err) ? profile_json_schema(&err) : NULL;
    if (!keys)
        return error_report(&err);
    subcommand_print_json(keys);
    return 0;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    static const subcommand subcommands[] = {
        {"ls", list, "list the profiles"},
        {"show", show, "print a profile with all that it inherits"},
        {"check", check, "check a profile's file"},
        {"schema", print_schema, "print the JSON Schema of profiles"},
        {0},
    };
    return subcommand_run("ctrun profile", subcommands, NULL, argv);
}
