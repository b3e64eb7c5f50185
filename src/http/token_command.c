#include "http/token_command.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/session_paths.h"
#include "base/text.h"
#include "http/brokers.h"
#include "http/tokens.h"
#include "profile/profile.h"

typedef struct {
    strlist operands, profiles;
    const char *sessions, *stored, *runs, *rate;
    bool all_metrics, replace, json;

    char *path;
    int lock;
    cJSON *rows;
} editor;

#define AT(field) offsetof(editor, field)

static const option add_options[] = {
    {"profile", 'p', OPTION_LIST, AT(profiles), "PROFILE",
     "a profile that it may use; the first is its default (code-exec)"},
    {"sessions", 0, OPTION_TEXT, AT(sessions), "16", "sessions, live or saved"},
    {"stored", 0, OPTION_TEXT, AT(stored), "1g", "what its sessions hold together"},
    {"runs", 0, OPTION_TEXT, AT(runs), "8", "runs and transfers at once"},
    {"rate", 0, OPTION_TEXT, AT(rate), "100/s", "requests in a period"},
    {"all-metrics", 0, OPTION_FLAG, AT(all_metrics), NULL, "let it read every tenant's metrics"},
    {"replace", 0, OPTION_FLAG, AT(replace), NULL,
     "for the same tenant: revoke its token, and keep its sessions"},
    {0},
};

static const option ls_options[] = {
    {"json", 0, OPTION_FLAG, AT(json), NULL, "print JSON"},
    {0},
};

static void editor_free(editor *e)
{
    strlist_free(&e->operands);
    strlist_free(&e->profiles);
    free(e->path);
    close_fd(&e->lock);
    cJSON_Delete(e->rows);
}

/* A command that `changes` the file names one tenant, and holds the file's lock. */
static bool begin(editor *e, const command_line *line, bool changes, char **argv, error *err)
{
    e->lock = -1;
    if (!options_parse(e, &e->operands, line, argv, err) ||
        !operands_check(&e->operands, changes, changes, line, err))
        return false;
    e->path = tokens_path();
    if (changes && (e->lock = tokens_lock(e->path, err)) < 0)
        return false;
    e->rows = tokens_read(e->path, err);
    return e->rows != NULL;
}

static cJSON *find_named(const editor *e)
{
    cJSON *row = e->rows->child;
    while (row && !text_equal(json_string(row, "name"), e->operands.items[0]))
        row = row->next;
    return row;
}

static bool check_profiles(const strlist *names, error *err)
{
    autofree char *config = paths_config();
    strlist_each (name, names) {
        scoped(profile) p = {0};
        if (paths_is_profile_file(name))
            return fail(err, ERROR_USAGE, "tenants choose profiles by name; put %s in %s/profiles",
                        name, config);
        if (!profile_load(&p, config, name, err))
            return false;
    }
    return true;
}

/* Sessions belong to the name, so a new tenant must not get one that is still in use. */
static bool claim_name(editor *e, error *err)
{
    const char *name = e->operands.items[0];
    autofree char *state = paths_state(), *principal = brokers_principal(name);
    scoped(strlist) sessions = {0};
    session_folders(&sessions, state, principal);
    cJSON *old = find_named(e);
    if (!e->replace && (old || sessions.count > 0))
        return fail(err, ERROR_USAGE,
                    "%s has %s; pass --replace if this is the same tenant, or choose another name",
                    name, old ? "a token" : "sessions from an earlier token");
    cJSON_Delete(cJSON_DetachItemViaPointer(e->rows, old));
    return true;
}

static bool add_row(editor *e, const char *token, error *err)
{
    uint64_t sessions, stored, runs;
    if (e->profiles.count == 0)
        strlist_add(&e->profiles, "code-exec");
    if (!check_profiles(&e->profiles, err))
        return false;
    if (!parse_count(&sessions, e->sessions, err))
        return fail_context(err, "--sessions");
    if (!parse_size(&stored, e->stored, err))
        return fail_context(err, "--stored");
    if (!parse_count(&runs, e->runs, err))
        return fail_context(err, "--runs");

    cJSON *row = cJSON_CreateObject();
    cJSON_AddItemToArray(e->rows, row);
    json_set_text(row, "name", e->operands.items[0]);
    json_set_text(row, "sha256", sha256_of(bytes_of(token)).hex);
    json_set_strings(row, "profiles", &e->profiles);
    json_set_number(row, "sessions", (double)sessions);
    json_set_number(row, "stored_bytes", (double)stored);
    json_set_number(row, "runs", (double)runs);
    json_set_text(row, "rate", e->rate);
    json_set_bool(row, "all_metrics", e->all_metrics);
    json_set_text(row, "created", format_time(time(NULL)).text);
    scoped(grant) checked = {0};
    return grant_read(&checked, row, err);
}

static int run_add(char **argv)
{
    static const command_line line = {
        .usage = "serve token add NAME [OPTIONS]",
        .description = "Makes a tenant and prints its token, which cannot be shown again.",
        .examples = "ctrun serve token add acme -p code-exec -p data-science --rate 600/m",
        .options = {add_options},
    };
    scoped(editor) e = {.sessions = "16", .stored = "1g", .runs = "8", .rate = "100/s"};
    autofree char *token = xformat("ctrun_%s%s%s%s", random_id_new().text, random_id_new().text,
                                   random_id_new().text, random_id_new().text);
    error err;
    if (!begin(&e, &line, true, argv, &err) || !claim_name(&e, &err) || !add_row(&e, token, &err) ||
        !tokens_write(e.path, e.rows, &err))
        return error_report(&err);
    if (dprintf(STDOUT_FILENO, "%s\n", token) > 0)
        return 0;
    fail_errno(&err, ERROR_IO, "cannot print the token, so add it again with --replace");
    return error_report(&err);
}

static int run_ls(char **argv)
{
    static const command_line line = {.usage = "serve token ls [--json]",
                                      .description = "Lists the tenants.",
                                      .options = {ls_options}};
    static const column columns[] = {
        {"NAME", "name", COLUMN_PLAIN},
        {"PROFILES", "profiles", COLUMN_PLAIN},
        {"SESSIONS", "sessions", COLUMN_PLAIN},
        {"STORED", "stored_bytes", COLUMN_SIZE},
        {"RUNS", "runs", COLUMN_PLAIN},
        {"RATE", "rate", COLUMN_PLAIN},
        {"ALL METRICS", "all_metrics", COLUMN_PLAIN},
        {"CREATED", "created", COLUMN_PLAIN},
        {0},
    };
    scoped(editor) e = {0};
    error err;
    if (!begin(&e, &line, false, argv, &err))
        return listing_fail(&err, e.json);
    for (cJSON *row = e.rows->child; row; row = row->next)
        cJSON_DeleteItemFromObjectCaseSensitive(row, "sha256");
    listing_print(e.rows, columns, e.json);
    return 0;
}

static bool remove_row(editor *e, error *err)
{
    cJSON *row = find_named(e);
    if (!row)
        return fail(err, ERROR_NOT_FOUND, "%s has no token; `ctrun serve token ls` lists them",
                    e->operands.items[0]);
    cJSON_Delete(cJSON_DetachItemViaPointer(e->rows, row));
    return true;
}

static int run_rm(char **argv)
{
    static const command_line line = {
        .usage = "serve token rm TENANT",
        .description = "Revokes a token. Its sessions stay until they expire.",
    };
    scoped(editor) e = {0};
    error err;
    bool done = begin(&e, &line, true, argv, &err) && remove_row(&e, &err) &&
                tokens_write(e.path, e.rows, &err);
    return done ? 0 : error_report(&err);
}

int token_command(char **argv)
{
    static const subcommand subcommands[] = {
        {"add", run_add, "make a tenant and print its token"},
        {"ls", run_ls, "list the tenants"},
        {"rm", run_rm, "revoke a token"},
        {0},
    };
    return subcommand_run("ctrun serve token", subcommands,
                          "A running service takes up a change with its next request.\n", argv);
}
