#include "broker/packages.h"
#include "packages/metadata.h"

enum { MOST_PACKAGES = 100 };

static bool add_spec(plan *p, const char *spec, error *err)
{
    if (!strlist_has(&p->packages, spec))
        strlist_add(&p->packages, spec);
    return p->packages.count <= MOST_PACKAGES ||
           fail(err, ERROR_TOO_LARGE, "there are more than %d packages", MOST_PACKAGES);
}

static bool add_requested(plan *p, const caller *c, const char *spec, bool fixed, error *err)
{
    if (!p->manager)
        return fail(err, ERROR_USAGE,
                    "packages come from pip and npm, not for %s; put the package in an image",
                    p->binding.language);
    autofree char *name = package_name(p->manager, spec, err);
    if (!name)
        return false;
    if (fixed)
        return strlist_has(&p->packages, spec) || fail(err, ERROR_SESSION,
                                                       "session \"%s\" was fixed by its first call "
                                                       "and cannot take the package %s; drop "
                                                       "that or use another session",
                                                       json_string(c->request, "session"), spec);
    if (json_is_true(c->request, "untrusted") &&
        !package_is_listed(p->manager, &p->profile.packages.allow, name))
        return fail(err, ERROR_DENIED, "the package %s is not under packages.allow in profile %s",
                    name, p->profile.name);
    return add_spec(p, spec, err);
}

static void list_names(strlist *out, const plan *p)
{
    error ignored;
    strlist_each (spec, &p->packages) {
        char *name = package_name(p->manager, spec, &ignored);
        if (name)
            strlist_adopt(out, name);
    }
}

/* The code asks for these itself. One that it may not have is left out, as the image may have it.
 */
static bool add_declared(plan *p, caller *c, bool fixed, error *err)
{
    scoped(strlist) declared = {0}, chosen = {0}, left_out = {0};
    error problem;
    if (!metadata_dependencies(&declared, buffer_text(&c->code), &problem)) {
        caller_warn(c, "the script's metadata is ignored: %s", problem.message);
        return true;
    }
    list_names(&chosen, p);
    strlist_each (spec, &declared) {
        autofree char *name = package_name(p->manager, spec, &problem);
        if (name && strlist_has(&chosen, name))
            continue;
        if (fixed || !name || !package_is_listed(p->manager, &p->profile.packages.allow, name))
            strlist_add(&left_out, spec);
        else if (!add_spec(p, spec, err))
            return false;
    }

    autofree char *missing = strlist_join(&left_out, ", ");
    if (left_out.count > 0)
        caller_warn(c, "not installed, though the script's metadata lists it: %.300s%s", missing,
                    fixed ? "; a session's first call fixes its packages"
                          : caller_remedy(c, "; pass --with, or add it to packages.allow"));
    return true;
}

bool packages_choose(plan *p, caller *c, bool session_is_fixed, error *err)
{
    scoped(strlist) requested = {0};
    if (!json_strings(&requested, c->request, "with"))
        return fail(err, ERROR_USAGE, "packages must be a list of strings");
    p->manager = package_manager_for(p->binding.language);
    strlist_extend(&p->packages, &p->binding.packages);
    strlist_each (spec, &requested)
        if (!add_requested(p, c, spec, session_is_fixed, err))
            return false;

    bool may_declare =
        text_equal(p->language.name, "python") && p->manager == package_manager_for("python");
    if (may_declare && !add_declared(p, c, session_is_fixed, err))
        return false;
    strlist_sort(&p->packages);
    if (!session_is_fixed)
        strlist_extend(&p->binding.packages, &p->packages);
    if (p->packages.count == 0)
        p->manager = NULL;
    return true;
}

/* They hold for trusted callers too. */
static bool check_ceilings(const plan *p, const char *name, error *err)
{
    for (size_t i = 0; i < p->profile.packages.ceiling_count; i++)
        if (!package_is_listed(p->manager, &p->profile.packages.ceilings[i], name))
            return fail(err, ERROR_DENIED,
                        "the ceiling does not allow the package %.100s; add it to packages.allow "
                        "in the ceiling that config.yaml names",
                        name);
    return true;
}

bool packages_check(const plan *p, error *err)
{
    if (!p->manager)
        return true;
    if (p->profile.backend != BACKEND_DOCKER)
        return fail(err, ERROR_USAGE,
                    "packages need a container of Docker's, and profile %s uses none; set "
                    "`backend: docker` in it, or use an image that has them",
                    p->profile.name);
    strlist_each (spec, &p->packages) {
        autofree char *name = package_name(p->manager, spec, err);
        if (!name || !check_ceilings(p, name, err))
            return false;
    }
    return true;
}
