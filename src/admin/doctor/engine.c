#include "admin/doctor/checks.h"
#include "backend/docker/catalog.h"
#include "backend/docker/traits.h"
#include "base/paths.h"
#include "base/text.h"
#include "profile/language.h"

static const char *info_text(const engine_traits *t, const char *key)
{
    const char *text = json_string(t->info, key);
    return text ? text : "unknown";
}

static void check_identity(cJSON *report, const engine_traits *t)
{
    report_add(report, "engine", FINDING_OK, NULL, "%s%s at %s", t->is_rootless ? "rootless " : "",
               t->contact.is_podman ? "Podman" : "Docker", t->contact.route->name);
    report_add(report, "version", FINDING_OK, NULL, "%s, speaking API 1.%d",
               info_text(t, "ServerVersion"), t->contact.api);
}

static const char *cgroup_remedy(const engine_traits *t)
{
    if (t->is_rootless)
        return ROOTLESS_REMEDY;
    return "boot with `systemd.unified_cgroup_hierarchy=1 cgroup_enable=memory swapaccount=1` on "
           "the kernel's command line";
}

static void check_cgroups(cJSON *report, const engine_traits *t)
{
    const char *driver = info_text(t, "CgroupDriver");
    if (text_equal(driver, "none"))
        report_add(report, "cgroups", FINDING_PROBLEM, cgroup_remedy(t), "the engine uses none");
    else
        report_add(report, "cgroups", FINDING_OK, NULL, "version %s, driver %s",
                   info_text(t, "CgroupVersion"), driver);
}

static void check_limits(cJSON *report, const engine_traits *t)
{
    /* There it denies the caps on swap and CPU, whether or not it can enforce them. */
    if (t->contact.is_podman && text_equal(info_text(t, "CgroupVersion"), "2")) {
        report_add(report, "limits", FINDING_OK, NULL,
                   "Podman cannot say, so each run checks them");
        return;
    }
    scoped(strlist) enforced = {0}, missing = {0};
    for (const engine_cap *cap = engine_caps; cap->name; cap++)
        strlist_add(engine_traits_enforce(t, cap) ? &enforced : &missing, cap->name);
    autofree char *names = strlist_join(missing.count ? &missing : &enforced, ", ");
    if (missing.count)
        report_add(report, "limits", FINDING_PROBLEM, cgroup_remedy(t), "the engine cannot cap %s",
                   names);
    else
        report_add(report, "limits", FINDING_OK, NULL, "the engine can cap %s", names);
}

static void check_seccomp(cJSON *report, const engine_traits *t)
{
    if (t->seccomp == SECCOMP_UNSUPPORTED)
        report_add(report, "seccomp", FINDING_PROBLEM,
                   "use an engine and a kernel that were built with seccomp",
                   "the engine cannot filter system calls");
    else
        report_add(report, "seccomp", FINDING_OK, NULL, "supported%s",
                   t->seccomp == SECCOMP_CUSTOM ? ", with the engine's own profile" : "");
}

/* True if Python, the default language, has an image now. */
static bool check_images(cJSON *report, engine *e)
{
    autofree char *config = paths_config();
    scoped(language) python = {0};
    error err;
    if (!language_select(&python, config, NULL, NULL, bytes_of(""), &err)) {
        report_error(report, "images", FINDING_PROBLEM, &err);
        return false;
    }

    owned(catalog) *images = catalog_new(e);
    strlist_each (name, &python.images) {
        owned(cJSON) *image = catalog_inspect(images, name, &err);
        if (!image && err.code == ERROR_NOT_FOUND)
            continue;
        bool usable = image && catalog_check_platform(image, name, &err);
        if (usable)
            report_add(report, "images", FINDING_OK, NULL,
                       "Python runs in %s (`ctrun image ls` has the rest)", name);
        else
            report_error(report, "images", FINDING_PROBLEM, &err);
        return usable;
    }
    report_add(report, "images", FINDING_WARNING,
               "let the first run pull one, or run `ctrun image build python`",
               "Python has no image yet");
    return false;
}

bool check_engine(cJSON *report)
{
    owned(engine) *e = engine_new();
    scoped(engine_traits) traits = {0};
    error err;
    if (!engine_traits_read(&traits, e, &err)) {
        report_error(report, "engine", FINDING_PROBLEM, &err);
        return false;
    }
    check_identity(report, &traits);
    check_cgroups(report, &traits);
    check_limits(report, &traits);
    check_seccomp(report, &traits);
    return check_images(report, e) && !report_has_problem(report);
}
