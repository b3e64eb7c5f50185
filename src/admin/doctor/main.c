/* `ctrun doctor`: whether this machine can run sandboxes, and what to do where it cannot. */
#include "admin/doctor/checks.h"
#include "base/listing.h"
#include "base/options.h"

typedef struct {
    const char *profile;
    bool json;
} arguments;

static const option options[] = {
    {"profile", 'p', OPTION_TEXT, offsetof(arguments, profile), "PROFILE|FILE",
     "check the engine or the cluster of this profile, not of the default one"},
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static const command_line line = {
    .usage = "doctor [OPTIONS]",
    .description =
        "Checks the engine or the cluster, the images and ctrun's folders, and tries a run.\n"
        "Each problem comes with a remedy. Exits with 125 if ctrun cannot run.",
    .options = {options},
};

int main(int argc, char **argv)
{
    (void)argc;
    arguments given = {0};
    scoped(strlist) operands = {0};
    error err;
    if (!options_parse(&given, &operands, &line, argv, &err) ||
        !operands_check(&operands, 0, 0, &line, &err))
        return listing_fail(&err, given.json);

    owned(cJSON) *report = cJSON_CreateArray();
    scoped(profile) p = {0};
    check_state(report);
    check_profile(report, &p, given.profile);
    bool files_are_sound = !report_has_problem(report);
    backend_kind kind = p.backend == BACKEND_PROCESS ? p.container_backend : p.backend;
    if (kind == BACKEND_KUBERNETES ? check_cluster(report, &p) : check_engine(report))
        try_container(report, kind, &p);
    if (files_are_sound)
        try_bubblewrap(report);

    report_print(report, given.json);
    return report_has_problem(report) ? EXIT_CTRUN_ERROR : 0;
}
