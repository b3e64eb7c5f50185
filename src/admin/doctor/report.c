#include "admin/doctor/report.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"

static const char *const status_names[] = {
    [FINDING_OK] = "ok", [FINDING_WARNING] = "warning", [FINDING_PROBLEM] = "problem"};

void report_add(cJSON *report, const char *check, finding_status status, const char *remedy,
                const char *detail_format, ...)
{
    scoped(buffer) detail = {0};
    va_list arguments;
    va_start(arguments, detail_format);
    buffer_vprintf(&detail, detail_format, arguments);
    va_end(arguments);

    cJSON *finding = cJSON_CreateObject();
    json_set_text(finding, "check", check);
    json_set_text(finding, "status", status_names[status]);
    json_set_text(finding, "detail", buffer_text(&detail));
    json_set_text(finding, "remedy", remedy);
    cJSON_AddItemToArray(report, finding);
}

void report_error(cJSON *report, const char *check, finding_status status, const error *err)
{
    const char *end = strrchr(err->message, ';');
    if (end && end[1] == ' ')
        report_add(report, check, status, end + 2, "%.*s", (int)(end - err->message), err->message);
    else
        report_add(report, check, status, "put that right, and run `ctrun doctor` again", "%s",
                   err->message);
}

bool report_has_problem(const cJSON *report)
{
    const cJSON *finding;
    cJSON_ArrayForEach (finding, report)
        if (text_equal(json_string(finding, "status"), status_names[FINDING_PROBLEM]))
            return true;
    return false;
}

static void print_line(const char *status, const char *label, const char *text)
{
    autofree char *printable = text_printable(text);
    printf("%-8s %-11s %s\n", status, label, printable);
}

void report_print(const cJSON *report, bool as_json)
{
    if (as_json) {
        owned(cJSON) *whole = cJSON_CreateObject();
        json_set_bool(whole, "ok", !report_has_problem(report));
        json_set(whole, "checks", cJSON_Duplicate(report, true));
        json_write_line(STDOUT_FILENO, whole);
        return;
    }
    const cJSON *finding;
    cJSON_ArrayForEach (finding, report) {
        print_line(json_string(finding, "status"), json_string(finding, "check"),
                   json_string(finding, "detail"));
        if (json_string(finding, "remedy"))
            print_line("", "  remedy:", json_string(finding, "remedy"));
    }
}
