/* `ctrun selftest`: tries to get out of a profile's sandbox, and reports what held. */
#include <signal.h>
#include <unistd.h>

#include "admin/selftest/trial.h"
#include "audit/audit.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/result.h"
#include "client/interrupt.h"

enum { EXIT_BYPASS = 1, REPORT_SCHEMA = 1 };

typedef struct {
    const char *profile;
    bool json;
} arguments;

static const option options[] = {
    {"profile", 'p', OPTION_TEXT, offsetof(arguments, profile), "PROFILE|FILE",
     "the profile to test (default: code-exec)"},
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static const command_line line = {
    .usage = "selftest [OPTIONS]",
    .description = "Tries to get out of a profile's sandbox, and shows what held. Exits with 1 if\n"
                   "anything got through, and with 125 if that could not be settled.",
    .examples = "ctrun selftest\nctrun selftest -p ./team.yaml --json",
    .options = {options},
};

static const column columns[] = {
    {"CHECK", "name", COLUMN_PLAIN},
    {"OUTCOME", "outcome", COLUMN_PLAIN},
    {"EVIDENCE", "evidence", COLUMN_PLAIN},
    {0},
};

static bool has_outcome(const cJSON *row, outcome o)
{
    return text_equal(json_string(row, "outcome"), outcome_names[o]);
}

static int count(const cJSON *rows, outcome o)
{
    int total = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, rows)
        total += has_outcome(row, o);
    return total;
}

static bool record_bypasses(const cJSON *rows, const char *profile, error *err)
{
    autofree char *state = paths_state();
    audit_log *log = audit_new(state);
    autofree char *principal = paths_user();
    bool written = true;
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        audit_subject run = {json_string(row, "run_id"), principal, NULL, profile};
        autofree char *action =
            xformat("%s: %s", json_string(row, "name"), json_string(row, "attempt"));
        if (written && has_outcome(row, BYPASSED))
            written = audit_write_event(log, &run, "selftest_bypass", "critical", action,
                                        json_string(row, "evidence"), err);
    }
    audit_free(log);
    return written;
}

/* `problem` is NULL unless the test was left incomplete. */
static void print_json(cJSON *rows, const cJSON *settings, const error *problem)
{
    owned(cJSON) *report = cJSON_CreateObject();
    json_set_number(report, "schema", REPORT_SCHEMA);
    json_set_text(report, "status", "ok");
    json_set_text(report, "error", NULL);
    if (problem)
        result_set_error(report, problem);
    if (count(rows, BYPASSED))
        json_set_text(report, "status", "bypassed");
    json_set_text(report, "profile", json_string(settings, "name"));
    json_set_text(report, "tier", json_string(settings, "tier"));
    for (outcome o = 0; o < OUTCOME_COUNT; o++)
        json_set_number(report, outcome_names[o], count(rows, o));
    cJSON_AddItemReferenceToObject(report, "checks", rows);
    json_write_line(STDOUT_FILENO, report);
}

static void print_table(const cJSON *rows, const error *problem)
{
    listing_print(rows, columns, false);
    printf("\n%d held, %d bypassed, %d not applicable, %d inconclusive\n", count(rows, HELD),
           count(rows, BYPASSED), count(rows, NOT_APPLICABLE), count(rows, INCONCLUSIVE));
    fflush(stdout);
    if (problem)
        error_report(problem);
}

static int exit_code_for(const error *problem)
{
    owned(cJSON) *result = result_from_error(problem);
    return result_exit_code(result);
}

static int test(const subject *s, bool as_json)
{
    error err;
    owned(cJSON) *rows = NULL;
    bool complete = trials_run(&rows, s, &err);
    if (complete && count(rows, INCONCLUSIVE))
        complete = fail(&err, ERROR_CONFINEMENT,
                        "some checks showed neither a refusal nor a bypass; see their evidence");
    complete &= record_bypasses(rows, json_string(s->settings, "name"), &err);

    const error *problem = complete ? NULL : &err;
    if (as_json)
        print_json(rows, s->settings, problem);
    else if (count(rows, HELD) || count(rows, BYPASSED))
        print_table(rows, problem);
    else
        error_report(&err);
    return count(rows, BYPASSED) ? EXIT_BYPASS : complete ? 0 : exit_code_for(&err);
}

static bool read_arguments(arguments *out, char **argv, error *err)
{
    scoped(strlist) operands = {0};
    return options_parse(out, &operands, &line, argv, err) &&
           (operands.count == 0 ||
            fail(err, ERROR_USAGE, "selftest takes no operand; name a profile with -p"));
}

int main(int argc, char **argv)
{
    (void)argc;
    error err;
    arguments a = {0};
    if (!read_arguments(&a, argv, &err))
        return listing_fail(&err, a.json);

    signal(SIGPIPE, SIG_IGN);
    scoped(bait) planted = {0};
    scoped(subject) s = {.reference = a.profile, .bait = &planted, .cancel_fd = interrupt_watch()};
    if (!bait_plant(&planted, &err) || !subject_describe(&s, &err))
        return listing_fail(&err, a.json);
    return test(&s, a.json);
}
