#include "tools/offer.h"

#include <ctype.h>
#include <string.h>

#include "base/paths.h"
#include "base/random.h"
#include "base/result.h"
#include "base/spelling.h"
#include "base/text.h"
#include "client/client.h"

/* As for `ctrun run`, its image is the one that commands get. */
#define HOME_LANGUAGE "python"

static void workspace_free(workspace *w)
{
    profile_free(&w->settings);
    strlist_free(&w->languages);
    free(w->image);
    free(w->session);
}

static void add_once(strlist *list, const char *text)
{
    if (!strlist_has(list, text))
        strlist_add(list, text);
}

static bool settle(workspace *w, const offer *o, const char *config, const language *lang,
                   error *err)
{
    profile *p = &w->settings;
    if (!profile_load(p, config, w->reference, err))
        return false;
    strlist_each (folder, &o->terms->read)
        if (!profile_override(p, "files.read", folder, false, err))
            return false;
    if (!profile_finish(p, lang, config, err))
        return false;
    if (p->backend != BACKEND_PROCESS)
        w->image = xstrdup(p->image || !lang->images.count ? p->image : lang->images.items[0]);
    return true;
}

/* The broker would refuse any other, so the model is not told of it. */
static bool has_allowed_program(const profile *p, const language *lang)
{
    const strlist *words = lang->compile.count > 0 ? &lang->compile : &lang->run;
    return !p->commands.restricted || strlist_has(&p->commands.allow, words->items[0]);
}

static void add_language(offer *o, workspace *fitting, const language *lang)
{
    size_t i = 0;
    while (i < o->count && !(o->workspaces[i].reference == fitting->reference &&
                             text_equal(o->workspaces[i].image, fitting->image)))
        i++;
    if (i == o->count) {
        o->workspaces = xreallocarray(o->workspaces, ++o->count, sizeof *fitting);
        o->workspaces[i] = *fitting;
        *fitting = (workspace){0};
    }

    strlist_add(&o->workspaces[i].languages, lang->name);
    add_once(&o->languages, lang->name);
    if (lang->boot.repl && !o->terms->fresh)
        add_once(&o->repl_languages, lang->name);
    strlist_each (alias, &lang->aliases)
        strlist_set(&o->aliases, alias, lang->name);
}

static bool add_profile(offer *o, const char *reference, const char *config, error *err)
{
    scoped(strlist) all = {0}, names = {0};
    if (!language_names(&all, config, err))
        return false;
    strlist_add(&names, HOME_LANGUAGE);
    strlist_each (name, &all)
        add_once(&names, name);

    strlist_each (name, &names) {
        scoped(language) lang = {0};
        scoped(workspace) w = {.reference = reference};
        if (!language_select(&lang, config, name, NULL, (bytes){0}, err))
            return false;
        bool is_home = text_equal(name, HOME_LANGUAGE), fits = settle(&w, o, config, &lang, err);
        if (is_home && !fits)
            return false;
        if (is_home || (fits && has_allowed_program(&w.settings, &lang)))
            add_language(o, &w, &lang);
    }

    const profile *p = &o->workspaces[o->count - 1].settings;
    if (strlist_has(&o->profiles, p->name))
        return fail(err, ERROR_USAGE, "two profiles are called %s; give each once", p->name);
    strlist_add(&o->profiles, p->name);
    return !o->terms->fresh || p->tier != TIER_SESSION ||
           fail(err, ERROR_USAGE, "profile %s needs a session; drop --fresh", p->name);
}

static void name_sessions(offer *o)
{
    const char *given = o->terms->session;
    autofree char *first = given ? xstrdup(given) : xformat("mcp-%s", random_id_new().text);
    for (workspace *w = o->workspaces; w < o->workspaces + o->count; w++)
        w->session = w == o->workspaces
                         ? xstrdup(first)
                         : xformat("%s-%s-%s", first, w->settings.name, w->languages.items[0]);
}

bool offer_make(offer *out, const offer_terms *terms, error *err)
{
    *out = (offer){.terms = terms};
    if (terms->skills_only)
        return true;
    autofree char *config = paths_config();
    if (terms->profiles.count == 0 && !add_profile(out, NULL, config, err))
        return false;
    strlist_each (reference, &terms->profiles)
        if (!add_profile(out, reference, config, err))
            return false;
    if (!terms->fresh)
        name_sessions(out);
    return true;
}

void offer_free(offer *o)
{
    for (size_t i = 0; i < o->count; i++)
        workspace_free(&o->workspaces[i]);
    free(o->workspaces);
    strlist_free(&o->profiles);
    strlist_free(&o->languages);
    strlist_free(&o->aliases);
    strlist_free(&o->repl_languages);
}

static char *choose_language(const offer *o, const char *wanted)
{
    autofree char *lower = xstrdup(wanted ? wanted : HOME_LANGUAGE);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *name = strlist_has(&o->languages, lower) ? NULL : strlist_get(&o->aliases, lower);
    return name ? xstrdup(name) : take(lower);
}

static workspace *choose_workspace(const offer *o, const char *profile_name, const char *lang,
                                   error *err)
{
    const char *name = profile_name ? profile_name : o->profiles.items[0];
    scoped(strlist) languages = {0};
    for (workspace *w = o->workspaces; w < o->workspaces + o->count; w++) {
        if (!text_equal(w->settings.name, name))
            continue;
        if (strlist_has(&w->languages, lang))
            return w;
        strlist_extend(&languages, &w->languages);
    }

    bool known = languages.count > 0;
    fail(err, ERROR_USAGE, "the %s \"%.60s\" is not on offer", known ? "language" : "profile",
         known ? lang : name);
    fail_suggesting(err, known ? lang : name, known ? &languages : &o->profiles);
    return NULL;
}

cJSON *offer_request(const offer *o, const char *op, const cJSON *arguments, error *err)
{
    autofree char *lang = choose_language(o, json_string(arguments, "language"));
    workspace *w = choose_workspace(o, json_string(arguments, "profile"), lang, err);
    if (!w)
        return NULL;

    scoped(strlist) grants = {0};
    strlist_each (folder, &o->terms->read)
        strlist_adopt(&grants, xformat("files.read=%s", folder));
    cJSON *request = client_request(op);
    client_request_profile(request, w->reference);
    json_set(request, "announced_profile", cJSON_CreateString(w->settings.reference));
    json_set_strings(request, "grants", &grants);
    json_set_bool(request, "untrusted", true);
    json_set_text(request, "lang", lang);
    if (w->session) {
        json_set_text(request, "session", w->session);
        w->used = true;
    }
    return request;
}

void offer_withdraw(const offer *o)
{
    for (size_t i = 0; i < o->count; i++) {
        const workspace *w = &o->workspaces[i];
        if (!w->used || o->terms->session)
            continue;
        owned(cJSON) *request = client_request("session.rm");
        json_set_text(request, "session", w->session);
        owned(cJSON) *result = client_perform_once(&(client_call){.request = request});
        error err;
        if (!result_check(result, &err) && err.code != ERROR_NOT_FOUND)
            say("cannot remove session %s: %s", w->session, err.message);
    }
}
