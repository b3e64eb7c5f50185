#include "audit/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "audit/reader.h"
#include "base/text.h"

enum {
    MOST_RECENT = 10,
    MOST_KINDS = 32, /* of risks or statuses, so that a damaged log cannot grow the tallies */
};

typedef struct {
    const report_filter *filter;
    uint64_t records, unreadable, approved, denied, finished, blocked_hosts, bypasses;
    double duration_ms, cpu_ms, peak_cpu_ms, peak_memory_bytes;
    short_text first, last;
    cJSON *risks, *statuses, *recent, *recent_denials;
} totals;

static void tally(cJSON *counts, const char *kind)
{
    cJSON *count = kind ? json_get(counts, kind) : NULL;
    if (count)
        cJSON_SetNumberHelper(count, count->valuedouble + 1);
    else if (kind && cJSON_GetArraySize(counts) < MOST_KINDS)
        json_set_number(counts, kind, 1);
}

/* Takes over `record`. */
static void remember(cJSON *list, cJSON *record)
{
    cJSON_AddItemToArray(list, record);
    if (cJSON_GetArraySize(list) > MOST_RECENT)
        cJSON_DeleteItemFromArray(list, 0);
}

static void add_decision(totals *t, cJSON *record)
{
    bool approved = json_is_true(record, "approved");
    t->approved += approved;
    t->denied += !approved;
    tally(t->risks, json_string(record, "risk"));
    if (!approved)
        remember(t->recent_denials, cJSON_Duplicate(record, true));
    remember(t->recent, record);
}

static void add_outcome(totals *t, const cJSON *record)
{
    const char *status = json_string(record, "status");
    double cpu_ms = json_number(record, "cpu_ms", 0);
    double memory = json_number(record, "peak_memory_bytes", 0);
    t->finished++;
    t->duration_ms += json_number(record, "duration_ms", 0);
    t->cpu_ms += cpu_ms;
    t->peak_cpu_ms = MAX(t->peak_cpu_ms, cpu_ms);
    t->peak_memory_bytes = MAX(t->peak_memory_bytes, memory);
    tally(t->statuses, status);
}

static bool selects(const report_filter *f, const cJSON *record, const char *when)
{
    return (!f->session || text_equal(f->session, json_string(record, "session"))) &&
           (!f->principal || text_equal(f->principal, json_string(record, "principal"))) &&
           (!f->since || strcmp(when, f->since) >= 0) && (!f->until || strcmp(when, f->until) < 0);
}

static bool add_line(void *context, const log_line *line, error *err)
{
    totals *t = context;
    /* json_parse guards against strangers' JSON, at twice the cost; these lines are our own. */
    owned(cJSON) *record = cJSON_ParseWithLength(line->text.data, line->text.size);
    const char *when = json_string(record, "timestamp"), *event = json_string(record, "event");
    if (json_count(record, "version") > RECORD_VERSION)
        return fail(err, ERROR_AUDIT, "%s:%" PRIu64 " was written by a newer ctrun; use that one",
                    line->path, line->number);
    t->unreadable += !when;
    if (!when || !selects(t->filter, record, when))
        return true;

    snprintf(t->last.text, sizeof t->last.text, "%s", when);
    if (t->records++ == 0)
        t->first = t->last;
    t->blocked_hosts += text_equal(event, "egress_denied");
    t->bypasses += text_equal(event, "selftest_bypass");
    if (text_equal(event, "decision"))
        add_decision(t, take(record));
    else if (text_equal(event, "outcome"))
        add_outcome(t, record);
    return true;
}

static void add_totals(cJSON *report, const totals *t)
{
    uint64_t succeeded = json_count(t->statuses, "ok");
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"records", t->records},
        {"unreadable_lines", t->unreadable},
        {"requests", t->approved + t->denied},
        {"approved", t->approved},
        {"denied", t->denied},
        {"finished", t->finished},
        {"succeeded", succeeded},
        {"egress_denied", t->blocked_hosts},
        {"selftest_bypasses", t->bypasses},
    };
    for (size_t i = 0; i < COUNT(counts); i++)
        json_set_number(report, counts[i].key, (double)counts[i].value);
    json_set_number(report, "duration_ms", round(t->duration_ms));
    json_set_number(report, "cpu_ms", round(t->cpu_ms));
    json_set_number(report, "peak_cpu_ms", t->peak_cpu_ms);
    json_set_number(report, "peak_memory_bytes", t->peak_memory_bytes);
    json_set(report, "success_rate",
             t->finished ? cJSON_CreateNumber((double)succeeded / (double)t->finished)
                         : cJSON_CreateNull());
    json_set_text(report, "first", t->records ? t->first.text : NULL);
    json_set_text(report, "last", t->records ? t->last.text : NULL);
}

cJSON *audit_report(const char *folder, const report_filter *filter, error *err)
{
    owned(cJSON) *report = cJSON_CreateObject();
    totals t = {.filter = filter};
    t.risks = cJSON_AddObjectToObject(report, "risks");
    t.statuses = cJSON_AddObjectToObject(report, "statuses");
    t.recent = cJSON_AddArrayToObject(report, "recent");
    t.recent_denials = cJSON_AddArrayToObject(report, "recent_denials");

    scoped(log_view) s = LOG_VIEW_EMPTY;
    if (!log_view_take(&s, folder, err) || !log_view_read(&s, add_line, &t, err))
        return NULL;
    add_totals(report, &t);
    return take(report);
}

/* Steps over the text that fits the first of these formats to fit. */
static bool accept_format(struct tm *parts, const char **text, const char *first,
                          const char *second)
{
    for (const char *format = first; format; format = format == first ? second : NULL) {
        struct tm read = *parts;
        const char *rest = strptime(*text, format, &read);
        if (rest) {
            *parts = read;
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool parse_date(uint64_t *unix_ms, const char *text)
{
    struct tm parts = {0};
    if (!accept_format(&parts, &text, "%Y-%m-%d", NULL))
        return false;
    if (accept_format(&parts, &text, "T%H:%M", " %H:%M"))
        accept_format(&parts, &text, ":%S", NULL);
    uint64_t milliseconds = 0;
    if (*text == '.')
        for (uint64_t scale = 100; isdigit((unsigned char)*++text); scale /= 10)
            milliseconds += scale * (uint64_t)(*text - '0');
    accept_format(&parts, &text, "%z", NULL);

    long offset = parts.tm_gmtoff;
    int day = parts.tm_mday;
    time_t seconds = timegm(&parts) - offset;
    *unix_ms = seconds > 0 ? (uint64_t)seconds * 1000 + milliseconds : 0;
    /* timegm takes February 30 for a day in March. */
    return *text == '\0' && parts.tm_mday == day;
}

bool report_parse_time(uint64_t *unix_ms, const char *text, error *err)
{
    if (parse_date(unix_ms, text))
        return true;
    /* A bare number might be a year or a Unix time as well as seconds. */
    uint64_t ago, now = record_now();
    if (*text && isalpha((unsigned char)text[strlen(text) - 1]) &&
        parse_duration(&ago, text, err)) {
        *unix_ms = now - MIN(ago, now);
        return true;
    }
    return fail(err, ERROR_USAGE,
                "\"%s\" is not a time; write 2027-01-02, 2027-01-02T15:04:05Z, or 2h for two hours "
                "ago",
                text);
}
