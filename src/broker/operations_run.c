#include "backend/docker/reference.h"
#include "base/random.h"
#include "base/result.h"
#include "broker/admission.h"
#include "broker/execution.h"
#include "broker/lease.h"
#include "broker/operations.h"
#include "broker/pool.h"

static bool check_request(const caller *c, const plan *p, error *err)
{
    if (!json_is_true(c->request, "repl"))
        return true;
    if (p->is_command || !p->language.boot.repl)
        return fail(err, ERROR_USAGE, "%s has no REPL%s",
                    p->is_command ? "a command" : p->language.name,
                    caller_remedy(c, "; drop --repl"));
    if (json_is_true(c->request, "hold") || !text_is_plain(buffer_bytes(&c->code)))
        return fail(err, ERROR_USAGE,
                    "a REPL cell must be UTF-8 text, and cannot be part of a batch");
    return true;
}

/* A dry run goes on without its image, and so would not learn that no engine takes its name. */
static bool check_image_names(const plan *p, error *err)
{
    strlist_each (name, &p->images) {
        scoped(reference) parts = {0};
        if (!reference_parse(&parts, name, err))
            return false;
    }
    return true;
}

/* It needs no engine, and pulls nothing. */
static bool dry_run(caller *c, plan *p, error *err)
{
    cJSON *verdict = admission_preview(c, p, err);
    if (!verdict)
        return false;
    cJSON *report = cJSON_CreateObject();
    json_set(c->result, "dry_run", report);
    json_set(report, "verdict", verdict);
    json_set(report, "settings", profile_to_json(&p->profile));
    json_set_strings(report, "packages", &p->packages);
    json_set_text(report, "language", p->is_command ? NULL : p->language.name);

    confinement *box = &p->spec.confinement;
    bool resolved = plan_resolve_image(p, c, err);
    if (!resolved && err->code == ERROR_SKILL)
        return false;
    if (!resolved && !box->image && p->images.count > 0)
        box->image = xstrdup(p->images.items[p->images.count - 1]);
    json_set_text(report, "image", box->image);
    json_set_text(report, "image_id", box->image_id);

    scoped(strlist) words = {0}, program = {0}, line = {0};
    autofree char *file = execution_file_name(c, p);
    execution_command(&words, c, p);
    strlist_each (word, &words)
        strlist_adopt(&program, p->is_command ? xstrdup(word) : text_replace(word, "{file}", file));
    p->spec.backend->equivalent_command(p->spec.backend, &line, box, &program);
    json_set_strings(report, "command", &line);
    return true;
}

bool operation_run(caller *c, error *err)
{
    bool dry = json_is_true(c->request, "dry_run");
    random_id id = random_id_new();
    audit_subject subject = {id.text, caller_principal(c), json_string(c->request, "session"),
                             json_string(c->request, "profile")};
    scoped(lease) l = {0};
    bool planned = lease_plan(&l, c, SESSION_CREATE, err) && check_request(c, &l.plan, err);
    if (dry || (!planned && err->code != ERROR_DENIED))
        return planned && check_image_names(&l.plan, err) && dry_run(c, &l.plan, err);

    json_set_text(c->result, "run_id", id.text);
    if (l.plan.profile.name)
        subject.profile = l.plan.profile.name;
    if (!planned)
        return admission_refuse(c, &subject, err);
    if (!admission_grant(c, &l.plan, &subject, err))
        return false;

    l.sound =
        lease_acquire(&l, err) && execution_run(c, &l.plan, l.sandbox, &subject, l.reused, err);
    if (!l.sound)
        result_set_error(c->result, err);
    error unrecorded;
    if (!audit_write_outcome(c->broker->audit, &subject, c->result, &unrecorded))
        caller_warn(c, "%s", unrecorded.message);
    return l.sound;
}

bool operation_warm(caller *c, error *err)
{
    scoped(plan) p = {0};
    size_t ready;
    if (!plan_make(&p, c, NULL, err) || !plan_resolve_image(&p, c, err) ||
        !pool_fill(&ready, c->broker->pool, &p.spec, p.profile.pool.size, &c->progress, err))
        return false;
    json_set_number(c->result, "ready", (double)ready);
    return true;
}

bool operation_describe(caller *c, error *err)
{
    scoped(plan) p = {0};
    scoped(strlist) languages = {0};
    if (!plan_make(&p, c, NULL, err) || !language_names(&languages, p.config_folder, err))
        return false;
    json_set(c->result, "settings", profile_to_json(&p.profile));
    json_set_strings(c->result, "languages", &languages);
    return true;
}
