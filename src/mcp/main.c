/* ctrun mcp */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "base/paths.h"
#include "mcp/client_config.h"
#include "mcp/server.h"

typedef struct {
    offer_terms terms;
    bool print_config;
    strlist operands;
    char *out;
} arguments;

#define TERM(member) offsetof(arguments, terms.member)
static const option mcp_options[] = {
    {"profile", 'p', OPTION_LIST, TERM(profiles), "PROFILE|FILE",
     "a profile that the model may use; the first is its default"},
    {"read", 0, OPTION_LIST, TERM(read), "DIR", "let the sandbox read this folder"},
    {"out", 'o', OPTION_TEXT, TERM(out), "DIR", "copy what calls create or change to this folder"},
    {"session", 's', OPTION_TEXT, TERM(session), "SESSION",
     "use this session, and keep it afterwards"},
    {"fresh", 0, OPTION_FLAG, TERM(fresh), NULL, "use no session: a fresh sandbox for each call"},
    {"skills-only", 0, OPTION_FLAG, TERM(skills_only), NULL,
     "offer the skills as tools, and nothing else"},
    {"print-config", 0, OPTION_FLAG, offsetof(arguments, print_config), NULL,
     "print the block to paste into a client, and exit"},
    {0},
};

static const command_line mcp_line = {
    .usage = "mcp [OPTIONS]",
    .description = "Serves the Model Context Protocol on stdin and stdout. The tools run_code,\n"
                   "run_command, read_file, write_file and list_files work in a session that is\n"
                   "removed when the server ends.",
    .examples = "ctrun mcp --print-config -p data-science --read ~/data --out ~/reports\n"
                "ctrun mcp --print-config --skills-only",
    .options = {mcp_options},
};

static void arguments_free(arguments *a)
{
    strlist_free(&a->terms.profiles);
    strlist_free(&a->terms.read);
    strlist_free(&a->operands);
    free(a->out);
}

static bool check_flags(const arguments *a, error *err)
{
    const offer_terms *t = &a->terms;
    if (a->operands.count > 0)
        return fail(err, ERROR_USAGE, "unexpected \"%s\"; see ctrun mcp --help",
                    a->operands.items[0]);
    if (t->skills_only && (t->profiles.count || t->read.count || t->out || t->session || t->fresh))
        return fail(err, ERROR_USAGE,
                    "--skills-only takes no other option; a skill gets its profile from "
                    "`ctrun skill add -p`");
    if ((t->out && !*t->out) || (t->session && !*t->session))
        return fail(err, ERROR_USAGE, "%s needs a value",
                    t->out && !*t->out ? "--out" : "--session");
    return !t->session || !t->fresh ||
           fail(err, ERROR_USAGE, "--fresh means no session; drop it or --session");
}

static bool make_absolute(char **path, bool is_folder, error *err)
{
    autofree char *real = realpath(*path, NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0)
        return fail_errno(err, ERROR_IO, "cannot use %s", *path);
    if (is_folder && !S_ISDIR(status.st_mode))
        return fail(err, ERROR_USAGE, "%s is not a folder", *path);
    free(*path);
    *path = take(real);
    return true;
}

static bool resolve_paths(arguments *a, error *err)
{
    offer_terms *t = &a->terms;
    for (size_t i = 0; i < t->profiles.count; i++)
        if (paths_is_profile_file(t->profiles.items[i]) &&
            !make_absolute(&t->profiles.items[i], false, err))
            return false;
    for (size_t i = 0; i < t->read.count; i++)
        if (!make_absolute(&t->read.items[i], true, err))
            return false;
    if (!t->out)
        return true;

    a->out = xstrdup(t->out);
    bool usable = folder_make(a->out, 0777, err) && make_absolute(&a->out, true, err);
    t->out = a->out;
    return usable;
}

int main(int argc, char **argv)
{
    (void)argc;
    signal(SIGPIPE, SIG_IGN);
    scoped(arguments) a = {0};
    scoped(offer) o = {0};
    error err;
    if (!options_parse(&a, &a.operands, &mcp_line, argv, &err) || !check_flags(&a, &err) ||
        !resolve_paths(&a, &err) || !offer_make(&o, &a.terms, &err))
        return error_report(&err);
    if (a.print_config)
        return client_config_print(&o, &err) ? 0 : error_report(&err);

    if (isatty(STDIN_FILENO))
        say("waiting for an MCP client on stdin; --print-config shows how to set one up");
    bool served = server_run(&o, &err);
    offer_withdraw(&o);
    return served ? 0 : error_report(&err);
}
