/* The keys of a profile, and what makes a value of each valid. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "egress/egress.h"
#include "profile/internal.h"
#include "rules/rules.h"

#define SECOND 1000ULL
#define DAY (86400 * SECOND)
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *const tiers[] = {"permissions", "network", "container", "session", NULL};
const char *const backend_names[] = {"docker", "process", "kubernetes", NULL};
static const char *const risks[] = {"low", "medium", "high", "critical", NULL};

const char *tier_name(tier t)
{
    return tiers[t - TIER_PERMISSIONS];
}

const char *risk_name(risk r)
{
    return risks[r];
}

static bool check_spelling(const char *text, const char *alphabet, const char *what, error *err)
{
    return (!text[strspn(text, alphabet)] && *text != '-' && *text != '.') ||
           fail(err, ERROR_USAGE, "\"%.100s\" is not %s", text, what);
}

static bool check_version(const char *text, error *err)
{
    return text_equal(text, "1") ||
           fail(err, ERROR_USAGE,
                "this ctrun reads version 1, not \"%.60s\"; write 1, or upgrade ctrun", text);
}

bool check_image(const char *reference, error *err)
{
    return check_spelling(reference, LETTERS_AND_DIGITS "._-/:@[]",
                          "an image; write it like python:3.13-slim or NAME@sha256:DIGEST", err);
}

static bool check_runtime(const char *name, error *err)
{
    return check_spelling(name, LETTERS_AND_DIGITS "._-", "a runtime's name; write it like runsc",
                          err);
}

static bool check_module(const char *name, error *err)
{
    return check_spelling(name, LETTERS_AND_DIGITS "._-/:@",
                          "a module's name; write each as it is imported, like os.path", err);
}

static bool check_package(const char *pattern, error *err)
{
    return check_spelling(pattern, LETTERS_AND_DIGITS "._-/@*?",
                          "a package's name; write it with no version, like pandas or \"scikit-*\"",
                          err);
}

static bool check_route_name(const char *name, error *err)
{
    return check_spelling(name, LETTERS_AND_DIGITS "._-", "a route's name; write it like openai",
                          err);
}

static bool has_control(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return true;
    return false;
}

static bool check_host_path(const char *path, error *err)
{
    return (*path == '/' && !has_control(path)) ||
           fail(err, ERROR_USAGE,
                "\"%.200s\" is not an absolute path; write it in full, like /data/uploads", path);
}

/* An entry is compared word by word, so anything that a shell would act on is a misunderstanding.
 */
static bool check_command(const char *command, error *err)
{
    bool is_words = !has_control(command) && !strpbrk(command, "*?;|&<>$`\"',") &&
                    *command != ' ' && !text_ends_with(command, " ") && !strstr(command, "  ");
    return is_words ||
           fail(err, ERROR_USAGE,
                "\"%.100s\" is not a command; write each as plain words, like ls or git status",
                command);
}

static bool check_url(const char *url, error *err)
{
    const char *host = text_starts_with(url, "https://")  ? url + strlen("https://")
                       : text_starts_with(url, "http://") ? url + strlen("http://")
                                                          : "";
    return (strcspn(host, ":/") > 0 && !has_control(url) && !strpbrk(url, " @?#")) ||
           fail(err, ERROR_USAGE, "not a base URL; write it like https://api.example.com/v1");
}

/* The value stays out of the message, since a mistaken one may hold the key itself. */
static bool check_header(const char *header, error *err)
{
    size_t name = strspn(header, LETTERS_AND_DIGITS "-_");
    return (name > 0 && header[name] == ':' && strstr(header, "{key}") && !has_control(header)) ||
           fail(err, ERROR_USAGE,
                "not a header with a place for the key; write it like \"Authorization: Bearer "
                "{key}\"");
}

static void complete_route(void *record)
{
    credential_route *route = record;
    if (!route->header)
        route->header = xstrdup("Authorization: Bearer {key}");
}

#define HOST_PATH .check = check_host_path, .prefix = "^/"

#define ROUTE(member) \
    .key = #member, .kind = FIELD_TEXT, .offset = offsetof(credential_route, member)
static const field route_fields[] = {
    {ROUTE(name), .check = check_route_name, .required = true,
     .help = "The code calls http://127.0.0.1:3128/NAME/..."},
    {ROUTE(url), .check = check_url, .prefix = "^https?://", .required = true,
     .help = "Where those calls go"},
    {ROUTE(header), .check = check_header,
     .help = "How the key is sent; by default, Authorization: Bearer {key}"},
    {ROUTE(key_env), .check = check_variable_name, .alternative = true,
     .help = "The caller's variable that holds the key"},
    {ROUTE(key_file), HOST_PATH, .alternative = true, .help = "The host file that holds the key"},
    {ROUTE(url_env), .check = check_variable_name,
     .help = "A variable of the sandbox to set to the route's local URL"},
    {0},
};
const schema route_schema = {route_fields, sizeof(credential_route), complete_route};

#define RULE(member, type) .key = #member, .kind = (type), .offset = offsetof(policy_rule, member)
static const field rule_fields[] = {
    {RULE(match, FIELD_TEXT), .check = rules_validate_pattern, .alternative = true,
     .help = "A PCRE2 pattern"},
    {RULE(check, FIELD_TEXT), .check = rules_validate_check, .alternative = true,
     .help = "The name of a built-in check"},
    {RULE(risk, FIELD_CHOICE), .choices = risks, .required = true, .help = "How grave a match is"},
    {RULE(reason, FIELD_TEXT), .help = "What to tell the user"},
    {0},
};
static const schema rule_schema = {rule_fields, sizeof(policy_rule), NULL};

#define KEY_AT(name, type, member) \
    .key = (name), .kind = (type), .offset = offsetof(profile, member)
#define KEY(member, type) KEY_AT(#member, type, member)
#define RANGE(from, to) .least = (from), .most = (to)
static const field profile_fields[] = {
    {KEY(version, FIELD_COUNT), RANGE(1, 1), .check = check_version,
     .help = "The version of this format"},
    {KEY(description, FIELD_TEXT), .help = "Shown by ctrun profile ls"},
    {KEY(extends, FIELD_TEXT),
     .help = "The profile to start from, by name or by a path relative to this file"},
    {KEY(tier, FIELD_CHOICE), .choices = tiers, .least = TIER_PERMISSIONS,
     .help = "The isolation tier, by name or number"},
    {KEY(backend, FIELD_CHOICE), .choices = backend_names,
     .help = "What starts the sandbox; by default it follows from the tier"},
    {KEY(image, FIELD_TEXT), .check = check_image, .flag = "--image",
     .help = "A tag or a digest; by default the language's image"},
    {KEY(runtime, FIELD_TEXT), .check = check_runtime,
     .help = "An OCI runtime that the engine knows, such as runsc"},
    {KEY_AT("limits.timeout", FIELD_DURATION, limits.timeout_ms), RANGE(10, 7 * DAY),
     .flag = "--timeout", .help = "The program's running time"},
    {KEY_AT("limits.compile_timeout", FIELD_DURATION, limits.compile_timeout_ms), RANGE(10, DAY),
     .help = "The compiler's running time"},
    {KEY(limits.memory, FIELD_SIZE), RANGE(16 * MIB, 4096 * GIB), .flag = "--memory",
     .help = "Memory, with no swap"},
    {KEY_AT("limits.cpus", FIELD_CPUS, limits.millicpus), RANGE(10, 1024000), .flag = "--cpus",
     .help = "CPUs"},
    {KEY(limits.pids, FIELD_COUNT), RANGE(8, 65536), .flag = "--pids",
     .help = "Processes and threads"},
    {KEY(limits.disk, FIELD_SIZE), RANGE(MIB, 4096 * GIB), .flag = "--disk",
     .help = "The size of /work"},
    {KEY(limits.tmp, FIELD_SIZE), RANGE(MIB, 4096 * GIB),
     .help = "The size of /tmp, which holds HOME"},
    {KEY(limits.shm, FIELD_SIZE), RANGE(MIB, 4096 * GIB), .help = "The size of /dev/shm"},
    {KEY(limits.file_size, FIELD_SIZE), RANGE(KIB, 4096 * GIB), .help = "The size of any one file"},
    {KEY(limits.output, FIELD_SIZE), RANGE(1, 4096 * GIB),
     .help = "The output past which the run ends"},
    {KEY(limits.capture, FIELD_SIZE), RANGE(16, 64 * MIB),
     .help = "What a JSON result keeps of each stream"},
    {KEY(files.read, FIELD_LIST), HOST_PATH,
     .help = "Host folders that the code may read, at the same path inside"},
    {KEY(files.write, FIELD_LIST), HOST_PATH,
     .help = "Host folders that the code may write, at the same path inside"},
    {KEY(commands.allow, FIELD_LIST), .check = check_command,
     .help = "The only programs (ls) or subcommands (git status) that may run"},
    {KEY(commands.children, FIELD_BOOL), .help = "Whether the program may start processes"},
    {KEY(network.allow, FIELD_LIST), .check = egress_rule_check, .flag = "--allow-host",
     .help = "HOST or *.HOST, on ports 80 and 443 unless :PORT follows"},
    {KEY(network.routes, FIELD_RECORDS), .records = &route_schema,
     .count_offset = offsetof(profile, network.route_count),
     .help = "APIs that the code may call without seeing the key"},
    {KEY(packages.allow, FIELD_LIST), .check = check_package,
     .help = "Names or patterns that untrusted callers may ask for"},
    {KEY(packages.build, FIELD_BOOL),
     .help = "Whether source distributions and install scripts may run"},
    {KEY(env, FIELD_ENV), .help = "Variables for the program"},
    {KEY(pool.size, FIELD_COUNT), RANGE(0, 256), .help = "Sandboxes kept ready"},
    {KEY(pool.preload, FIELD_LIST), .check = check_module,
     .help = "Modules that a waiting interpreter has imported"},
    {KEY_AT("session.idle", FIELD_DURATION, session.idle_ms), RANGE(100, 365 * DAY),
     .help = "Until an unused session is saved to disk"},
    {KEY_AT("session.keep", FIELD_DURATION, session.keep_ms), RANGE(100, 3650 * DAY),
     .help = "Until a saved session is deleted"},
    {KEY(session.max, FIELD_COUNT), RANGE(1, 4096), .help = "Sessions with a live container"},
    {KEY(policy.deny_imports, FIELD_LIST), .check = check_module, .adds = true,
     .help = "Python modules that the code may not import"},
    {KEY(policy.rules, FIELD_RECORDS), .records = &rule_schema,
     .count_offset = offsetof(profile, policy.rule_count), .adds = true,
     .help = "Risk rules, which add to the inherited ones"},
    {KEY(policy.queue, FIELD_BOOL),
     .help = "Whether, with no terminal, a high risk waits for ctrun approvals"},
    {KEY_AT("policy.approval_timeout", FIELD_DURATION, policy.approval_ms), RANGE(100, 7 * DAY),
     .help = "How long a question waits for its answer"},
    {0},
};
_Static_assert(COUNT(profile_fields) <= SCHEMA_MOST_FIELDS, "each row needs its origin");
const schema profile_schema = {profile_fields, sizeof(profile), NULL};
