#include "broker/binding.h"

#include <string.h>

void session_binding_copy(session_binding *out, const session_binding *from)
{
    *out =
        (session_binding){.profile = xstrdup(from->profile), .language = xstrdup(from->language)};
    strlist_extend(&out->packages, &from->packages);
    strlist_extend(&out->overrides, &from->overrides);
}

void session_binding_free(session_binding *b)
{
    free(b->profile);
    free(b->language);
    strlist_free(&b->overrides);
    strlist_free(&b->packages);
    *b = (session_binding){0};
}

bool override_apply(profile *p, const char *override, bool untrusted, error *err)
{
    size_t size = strcspn(override, "=");
    autofree char *key = xstrndup(override, size);
    return profile_override(p, key, override + size + (override[size] == '='), untrusted, err);
}

static bool is_folder(const char *override)
{
    return text_starts_with(override, "files.");
}

static void withdraw(strlist *list, size_t index, caller *c)
{
    caller_warn(c, "the session goes on without %s, which the operator no longer allows",
                list->items[index]);
    strlist_remove(list, index);
}

static void review_packages(session_binding *b, const profile *p, caller *c)
{
    const package_manager *manager = package_manager_for(b->language);
    for (size_t i = b->packages.count; manager && i-- > 0;) {
        error ignored;
        autofree char *name = package_name(manager, b->packages.items[i], &ignored);
        if (name && !package_is_listed(manager, &p->packages.allow, name))
            withdraw(&b->packages, i, c);
    }
}

/* The local user's session may have been fixed by the command, which can set anything but a
 * folder. All of a tenant's was the tenant's own choice, from what the profile then allowed. */
bool session_binding_apply(session_binding *b, profile *p, caller *c, const strlist *grants,
                           error *err)
{
    bool untrusted = json_is_true(c->request, "untrusted");
    bool of_tenant = json_get(c->request, "principal") != NULL;
    strlist_each (granted, grants)
        if (is_folder(granted) && !strlist_has(&b->overrides, granted))
            strlist_add(&b->overrides, granted);

    for (size_t i = 0; i < b->overrides.count;) {
        const char *override = b->overrides.items[i];
        bool needs_right =
            untrusted && !strlist_has(grants, override) && (of_tenant || is_folder(override));
        if (override_apply(p, override, needs_right, err))
            i++;
        else if (needs_right && err->code == ERROR_DENIED)
            withdraw(&b->overrides, i, c);
        else
            return false;
    }
    if (of_tenant)
        review_packages(b, p, c);
    return true;
}
