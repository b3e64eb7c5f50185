/* ctrun audit: reads the log straight from its files, with no broker. */
#include <inttypes.h>
#include <string.h>

#include "audit/reader.h"
#include "audit/report.h"
#include "audit/verify.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/text.h"

enum { EXIT_BROKEN = 1, DEFAULT_TAIL = 10 };

typedef struct {
    bool json, follow;
    const char *lines, *session, *principal, *since, *until, *from, *anchor;
    char *folder;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const option common_options[] = {
    {"json", 0, OPTION_FLAG, FIELD(json), NULL, "print JSON"},
    {0},
};

static void arguments_free(arguments *a)
{
    free(a->folder);
}

static bool parse(arguments *out, const command_line *line, char **argv, error *err)
{
    autofree char *state = paths_state();
    out->folder = store_folder(state);
    scoped(strlist) operands = {0};
    return options_parse(out, &operands, line, argv, err) &&
           operands_check(&operands, 0, 0, line, err);
}

static bool parse_number(uint64_t *out, const char *flag, const char *text, error *err)
{
    return !text || parse_count(out, text, err) || fail_context(err, "%s", flag);
}

static int run_path(char **argv)
{
    static const command_line line = {
        .usage = "audit path [--json]",
        .description = "Prints the path of the log's current file. Older files lie beside it.",
        .options = {common_options},
    };
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, &line, argv, &err))
        return listing_fail(&err, a.json);

    autofree char *path = path_join(a.folder, STORE_CURRENT);
    owned(cJSON) *object = cJSON_CreateObject();
    json_set_text(object, "path", path);
    if (a.json)
        subcommand_print_json(object);
    else
        puts(path);
    return 0;
}

static const char *text_of(const cJSON *record, const char *key)
{
    const char *text = json_string(record, key);
    return text ? text : "-";
}

static void describe(buffer *out, const cJSON *record)
{
    const char *event = text_of(record, "event");
    buffer_printf(out, "%s  %s  ", text_of(record, "timestamp"), text_of(record, "run_id"));
    if (text_equal(event, "outcome")) {
        buffer_printf(out, "%-8s  %s, %s of CPU, %s", text_of(record, "status"),
                      format_duration(json_count(record, "duration_ms")).text,
                      format_duration(json_count(record, "cpu_ms")).text,
                      format_size(json_count(record, "peak_memory_bytes")).text);
        return;
    }
    if (text_equal(event, "decision"))
        event = json_is_true(record, "approved") ? "approved" : "denied";
    autofree char *action = text_replace(text_of(record, "action"), "\n", "\\n");
    buffer_printf(out, "%-8s  %s  %s  (%s)", event, text_of(record, "risk"), action,
                  text_of(record, "reason"));
}

static void print_record(const char *indent, const cJSON *record)
{
    scoped(buffer) text = {0};
    describe(&text, record);
    autofree char *printable = text_printable(buffer_text(&text));
    printf("%s%s\n", indent, printable);
}

static bool print_line(void *context, const log_line *line, error *err)
{
    const arguments *a = context;
    owned(cJSON) *record = json_parse(line->text, err);
    if (!record && line->text.size)
        say("%s has a line that is not a record; run `ctrun audit verify`", line->path);
    else if (record && a->json)
        printf("%.*s\n", (int)line->text.size, line->text.data);
    else if (record)
        print_record("", record);
    return !a->follow || fflush(stdout) == 0 || fail_errno(err, ERROR_IO, "cannot write");
}

static int run_tail(char **argv)
{
    static const option options[] = {
        {"lines", 'n', OPTION_TEXT, FIELD(lines), "N", "how many records (default 10)"},
        {"follow", 'f', OPTION_FLAG, FIELD(follow), NULL, "go on printing records as they come"},
        {0},
    };
    static const command_line line = {
        .usage = "audit tail [-n N] [-f] [--json]",
        .description = "Prints the latest records. With --json, each is a line, as in the log.",
        .options = {options, common_options},
    };
    scoped(arguments) a = {0};
    uint64_t count = DEFAULT_TAIL;
    error err;
    if (!parse(&a, &line, argv, &err) || !parse_number(&count, "-n", a.lines, &err) ||
        !audit_tail(a.folder, count, a.follow, print_line, &a, &err))
        return listing_fail(&err, a.json);
    return 0;
}

/* Replaces what the user typed with a timestamp, kept in `storage`. */
static bool parse_bound(const char **bound, short_text *storage, const char *flag, error *err)
{
    uint64_t unix_ms;
    if (!*bound)
        return true;
    if (!report_parse_time(&unix_ms, *bound, err))
        return fail_context(err, "%s", flag);
    *storage = record_timestamp(unix_ms);
    *bound = storage->text;
    return true;
}

PRINTF(2, 3) static void print_row(const char *heading, const char *format, ...)
{
    scoped(buffer) text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    autofree char *printable = text_printable(buffer_text(&text));
    printf("%-19s%s\n", heading, printable);
}

static void print_tallies(const char *heading, const cJSON *counts)
{
    scoped(buffer) text = {0};
    const cJSON *count;
    cJSON_ArrayForEach (count, counts)
        buffer_printf(&text, "%s%.0f %s", text.size ? ", " : "", count->valuedouble, count->string);
    if (text.size)
        print_row(heading, "%s", buffer_text(&text));
}

static void print_records(const char *heading, const cJSON *records)
{
    if (cJSON_GetArraySize(records) > 0)
        printf("\n%s\n", heading);
    const cJSON *record;
    cJSON_ArrayForEach (record, records)
        print_record("  ", record);
}

static void print_report(const cJSON *r)
{
    if (json_count(r, "records") == 0) {
        puts("No records.");
        return;
    }
    print_row("Period", "%s to %s", text_of(r, "first"), text_of(r, "last"));
    print_row("Requests", "%" PRIu64 ": %" PRIu64 " approved, %" PRIu64 " denied",
              json_count(r, "requests"), json_count(r, "approved"), json_count(r, "denied"));
    print_tallies("Risks", json_get(r, "risks"));
    print_tallies("Outcomes", json_get(r, "statuses"));
    if (json_count(r, "finished"))
        print_row("Success rate", "%.1f%%", 100 * json_number(r, "success_rate", 0));
    print_row("CPU", "%s in all, at most %s in one run",
              format_duration(json_count(r, "cpu_ms")).text,
              format_duration(json_count(r, "peak_cpu_ms")).text);
    print_row("Peak memory", "%s", format_size(json_count(r, "peak_memory_bytes")).text);
    print_row("Blocked hosts", "%" PRIu64, json_count(r, "egress_denied"));
    print_row("Selftest bypasses", "%" PRIu64, json_count(r, "selftest_bypasses"));
    print_records("Recent denials", json_get(r, "recent_denials"));
    print_records("Recent actions", json_get(r, "recent"));
}

static int run_report(char **argv)
{
    static const option options[] = {
        {"session", 's', OPTION_TEXT, FIELD(session), "SESSION", "only this session"},
        {"principal", 0, OPTION_TEXT, FIELD(principal), "NAME", "only this user or tenant"},
        {"since", 0, OPTION_TEXT, FIELD(since), "TIME", "only records from this time on"},
        {"until", 0, OPTION_TEXT, FIELD(until), "TIME", "only records before this time"},
        {0},
    };
    static const command_line line = {
        .usage = "audit report [OPTIONS]",
        .description = "Sums up the log. A TIME is a date and time in UTC, or how long ago.",
        .examples = "ctrun audit report --since 24h\n"
                    "ctrun audit report --session alice --until 2027-01-02T15:00Z --json",
        .options = {options, common_options},
    };
    scoped(arguments) a = {0};
    short_text since, until;
    error err;
    if (!parse(&a, &line, argv, &err) || !parse_bound(&a.since, &since, "--since", &err) ||
        !parse_bound(&a.until, &until, "--until", &err))
        return listing_fail(&err, a.json);

    report_filter filter = {a.session, a.principal, a.since, a.until};
    owned(cJSON) *report = audit_report(a.folder, &filter, &err);
    if (!report)
        return listing_fail(&err, a.json);
    if (a.json)
        subcommand_print_json(report);
    else
        print_report(report);
    if (json_count(report, "unreadable_lines"))
        say("lines that are not records were left out; run `ctrun audit verify`");
    return 0;
}

static void print_verification(const verification *v, bool as_json)
{
    if (as_json) {
        owned(cJSON) *object = cJSON_CreateObject();
        json_set_bool(object, "intact", !*v->problem);
        json_set_number(object, "records", (double)v->records);
        json_set_text(object, "hash", v->records ? v->last.hash.hex : NULL);
        json_set_text(object, "problem", *v->problem ? v->problem : NULL);
        subcommand_print_json(object);
    } else if (*v->problem) {
        say("%s", v->problem);
    } else if (v->records == 0) {
        puts("No records.");
    } else {
        printf("Intact: records %" PRIu64 " to %" PRIu64 ". The last hash is %s\n",
               v->last.seq - v->records + 1, v->last.seq, v->last.hash.hex);
    }
}

static bool check_anchor(const char *hash, error *err)
{
    enum { HASH_SIZE = sizeof(sha256_digest) - 1 };
    return !hash || (strspn(hash, "0123456789abcdef") == HASH_SIZE && !hash[HASH_SIZE]) ||
           fail(err, ERROR_USAGE, "--anchor takes a whole hash, as `ctrun audit verify` prints it");
}

static int run_verify(char **argv)
{
    static const option options[] = {
        {"anchor", 0, OPTION_TEXT, FIELD(anchor), "HASH", "a hash that an earlier verify printed"},
        {"from", 0, OPTION_TEXT, FIELD(from), "SEQ", "the records before this one were archived"},
        {0},
    };
    static const command_line line = {
        .usage = "audit verify [--anchor HASH] [--from SEQ] [--json]",
        .description = "Checks that no record was edited, removed or moved. Exits 1 if one was.",
        .options = {options, common_options},
    };
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, &line, argv, &err) || !check_anchor(a.anchor, &err))
        return listing_fail(&err, a.json);

    verify_options wanted = {.anchor = a.anchor};
    verification result;
    if (!parse_number(&wanted.from, "--from", a.from, &err) ||
        !audit_verify(&result, a.folder, &wanted, &err))
        return listing_fail(&err, a.json);
    print_verification(&result, a.json);
    return *result.problem ? EXIT_BROKEN : 0;
}

int main(int argc, char **argv)
{
    static const subcommand subcommands[] = {
        {"path", run_path, "print where the log is"},
        {"tail", run_tail, "print the latest records"},
        {"report", run_report, "sum up the log, by session or time"},
        {"verify", run_verify, "check that the log has not been altered"},
        {0},
    };
    (void)argc;
    return subcommand_run("ctrun audit", subcommands, NULL, argv);
}
