#include <string.h>

#include "base/text.h"
#include "policy/commands.h"
#include "policy/policy.h"
#include "rules/rules.h"

typedef struct {
    const policy_request *request;
    const profile *profile;
    const rules_check **checks; /* for each of the profile's rules; NULL for a pattern */
    verdict *verdict;
} judgement;

/* What a request is granted beyond an empty sandbox makes it a medium risk. */
static verdict judge_grants(const policy_request *request)
{
    const profile *p = request->profile;
    const struct {
        bool granted;
        const char *rule, *reason;
    } grants[] = {
        {p->files.write.count, "files.write", "may write to folders of the host"},
        {request->extra_hosts && request->extra_hosts->count, "--allow-host",
         "may reach hosts that were allowed for this run"},
        {p->network.route_count, "network.routes", "may call an API with the host's credential"},
        {p->network.allow.count, "network.allow", "may reach the listed hosts"},
        {p->files.read.count, "files.read", "may read folders of the host"},
        {request->packages && request->packages->count, "--with", "uses third-party packages"},
    };
    verdict v = {.risk = RISK_LOW, .reason = "no rule applies"};
    for (size_t i = 0; i < COUNT(grants) && v.risk == RISK_LOW; i++) {
        if (!grants[i].granted)
            continue;
        v.risk = RISK_MEDIUM;
        snprintf(v.rule, sizeof v.rule, "%s", grants[i].rule);
        snprintf(v.reason, sizeof v.reason, "%s", grants[i].reason);
    }
    return v;
}

static size_t line_of(bytes code, const char *place)
{
    size_t line = 1;
    for (const char *at = code.data; at < place; at++)
        line += *at == '\n';
    return line;
}

/* The first finding of the highest risk decides. A reason goes into the audit log, so it gives a
 * line number and never quotes the code's arguments. */
static void raise_risk(judgement *j, risk to, const char *rule, const char *place,
                       const char *cause)
{
    verdict *v = j->verdict;
    if (to <= v->risk)
        return;
    v->risk = to;
    snprintf(v->rule, sizeof v->rule, "%s", rule);

    char where[32] = "";
    if (place)
        snprintf(where, sizeof where, "line %zu: ", line_of(j->request->code, place));
    snprintf(v->reason, sizeof v->reason, "%s%.380s%s", where, cause,
             to == RISK_CRITICAL ? "; take that out, since no approval can allow it" : "");
}

static void judge_allowed(judgement *j, const act *command)
{
    if (j->verdict->risk == RISK_CRITICAL || commands_allow(j->profile, command))
        return;
    autofree char *cause = commands_explain(j->profile, command->name);
    raise_risk(j, RISK_CRITICAL, "commands.allow", command->place, cause);
}

/* "os" covers "os.path", but not "ossaudiodev". */
static void judge_import(judgement *j, const act *a)
{
    strlist_each (module, &j->profile->policy.deny_imports) {
        if (!text_starts_with(a->name, module) || !strchr(".", a->name[strlen(module)]))
            continue;
        autofree char *cause = xformat("imports %s, which the profile forbids", module);
        raise_risk(j, RISK_CRITICAL, "policy.deny_imports", a->place, cause);
    }
}

static void judge_act(void *context, const act *a)
{
    judgement *j = context;
    for (size_t i = 0; i < j->profile->policy.rule_count; i++) {
        const policy_rule *rule = &j->profile->policy.rules[i];
        const rules_check *check = j->checks[i];
        if (check && rule->risk > j->verdict->risk && check->fires(a))
            raise_risk(j, rule->risk, check->name, a->place,
                       rule->reason ? rule->reason : check->description);
    }
    if (a->kind == ACT_IMPORT)
        judge_import(j, a);
    /* A name that is not listed at all may be a function or a builtin, so it is left to the kernel,
     * which knows programs but not their arguments. */
    if (a->kind == ACT_COMMAND && commands_list_program(j->profile, a->name))
        judge_allowed(j, a);
}

/* A command that the sandbox itself would start. */
static void judge_entry(judgement *j, const strlist *command)
{
    if (!j->profile->commands.restricted || command->count == 0 ||
        text_starts_with(command->items[0], "{build}"))
        return;
    scoped(buffer) words = {0};
    words_add_all(&words, command);
    bytes arguments = buffer_bytes(&words);
    const char *program = word_program(words_pop(&arguments));
    judge_allowed(j, &(act){ACT_COMMAND, program, arguments, NULL});
}

static dialect dialect_of_language(const language *lang)
{
    dialect d = dialect_of(lang->name);
    return d == DIALECT_OTHER && lang->run.count ? dialect_of(lang->run.items[0]) : d;
}

static bool judge_acts(judgement *j, error *err)
{
    const profile *p = j->profile;
    bool matters = p->commands.restricted || p->policy.deny_imports.count;
    for (size_t i = 0; i < p->policy.rule_count; i++) {
        const char *name = p->policy.rules[i].check;
        j->checks[i] = name ? rules_find_check(name, err) : NULL;
        if (name && !j->checks[i])
            return false;
        matters |= name != NULL;
    }
    if (!matters)
        return true;

    const language *lang = j->request->language;
    if (!lang) {
        judge_entry(j, j->request->command);
        return scan_command(j->request->command, judge_act, j, err);
    }
    judge_entry(j, &lang->compile);
    judge_entry(j, &lang->run);
    return scan_code(dialect_of_language(lang), j->request->code, judge_act, j, err);
}

static bool judge_pattern(judgement *j, const policy_rule *rule, error *err)
{
    const strlist *command = j->request->command;
    autofree char *line = command && command->count ? strlist_join(command, " ") : NULL;
    const char *in_code = NULL, *in_line = NULL;
    if (j->request->language && !rules_search(&in_code, rule->match, j->request->code, err))
        return false;
    if (line && !rules_search(&in_line, rule->match, bytes_of(line), err))
        return false;
    if (in_code || in_line)
        raise_risk(j, rule->risk, rule->match, j->request->code.size ? in_code : NULL,
                   rule->reason ? rule->reason : "matches a rule of the profile");
    return true;
}

bool policy_judge(verdict *out, const policy_request *request, error *err)
{
    const profile *p = request->profile;
    autofree const rules_check **checks =
        xcalloc(p->policy.rule_count + 1, sizeof(const rules_check *));
    judgement j = {request, p, checks, out};
    *out = judge_grants(request);
    out->decision = DECISION_DENY;

    if (!judge_acts(&j, err))
        return false;
    for (size_t i = 0; i < p->policy.rule_count; i++) {
        const policy_rule *rule = &p->policy.rules[i];
        if (rule->match && rule->risk > out->risk && !judge_pattern(&j, rule, err))
            return false;
    }
    if (out->risk != RISK_CRITICAL)
        out->decision = out->risk == RISK_HIGH ? DECISION_ASK : DECISION_RUN;
    return true;
}
