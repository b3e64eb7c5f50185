#include <sys/statvfs.h>
#include <unistd.h>

#include "admin/doctor/checks.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/units.h"

enum { LITTLE_ROOM = 256 * MIB };

static bool try_writing(const char *folder, error *err)
{
    autofree char *path = path_join(folder, "doctor");
    scoped(file_draft) draft = {.fd = -1};
    return folder_make(folder, 0700, err) && file_draft_open(&draft, path, err) &&
           (file_write_all(draft.fd, bytes_of("\n")) ||
            fail_errno(err, ERROR_IO, "cannot write in %s", folder));
}

void check_state(cJSON *report)
{
    autofree char *folder = paths_state();
    error err;
    if (!try_writing(folder, &err)) {
        report_add(report, "state", FINDING_PROBLEM,
                   "make the folder writable, or set CTRUN_HOME to one that is", "%s", err.message);
        return;
    }

    struct statvfs disk = {0};
    statvfs(folder, &disk);
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    bool is_tight = room < LITTLE_ROOM;
    report_add(report, "state", is_tight ? FINDING_WARNING : FINDING_OK,
               is_tight ? "make room there for the audit log and saved sessions" : NULL,
               "%s, %s free", folder, format_size(room).text);
}

void check_profile(cJSON *report, profile *out, const char *reference)
{
    autofree char *config = paths_config(), *here = getcwd(NULL, 0);
    autofree char *path = reference && paths_is_profile_file(reference)
                              ? path_join(here ? here : "/", reference)
                              : NULL;
    error err;
    if (profile_load(out, config, path ? path : reference, &err) &&
        profile_finish(out, NULL, config, &err))
        report_add(report, "profile", FINDING_OK, NULL, "%s%s", reference ? "" : "the default is ",
                   out->name);
    else
        report_error(report, "profile", FINDING_PROBLEM, &err);
}
