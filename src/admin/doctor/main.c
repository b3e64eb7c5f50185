/* `ctrun doctor`: whether this machine can run sandboxes, and what to do where it cannot. */
#include "admin/doctor/checks.h"
#include "base/listing.h"
#include "base/options.h"

static const option options[] = {
    {"json", 0, OPTION_FLAG, 0, NULL, "print JSON"},
    {0},
};

static const command_line line = {
    .usage = "doctor [--json]",
    .description =
        "Checks the engine, its limits, the images and ctrun's folders, and tries a run.\n"
        "Each problem comes with a remedy. Exits with 125 if ctrun cannot run.",
    .options = {options},
};

int main(int argc, char **argv)
{
    (void)argc;
    bool as_json = false;
    scoped(strlist) operands = {0};
    error err;
    if (!options_parse(&as_json, &operands, &line, argv, &err) ||
        (operands.count > 0 && !fail(&err, ERROR_USAGE, "usage: ctrun %s", line.usage)))
        return listing_fail(&err, as_json);

    owned(cJSON) *report = cJSON_CreateArray();
    check_files(report);
    bool files_are_sound = !report_has_problem(report);
    if (check_engine(report))
        try_container(report);
    if (files_are_sound)
        try_bubblewrap(report);

    report_print(report, as_json);
    return report_has_problem(report) ? EXIT_CTRUN_ERROR : 0;
}
