#include "broker/admission.h"

#include <sys/param.h>

#include "base/crypto.h"
#include "policy/policy.h"

/* How much of the code a person is shown. */
#define MOST_SHOWN (64 * KIB)

static bool judge(verdict *out, caller *c, const plan *p, error *err)
{
    policy_request request = {
        .profile = &p->profile,
        .language = p->is_command ? NULL : &p->language,
        .code = buffer_bytes(&c->code),
        .command = &p->words,
        .extra_hosts = &p->extra_hosts,
        .packages = &p->packages,
    };
    if (!policy_judge(out, &request, err))
        return false;
    json_set_text(c->result, "risk", risk_name(out->risk));
    return true;
}

static cJSON *describe_verdict(const verdict *v)
{
    static const char *const decisions[] = {
        [DECISION_RUN] = "run", [DECISION_ASK] = "ask", [DECISION_DENY] = "deny"};
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, "decision", decisions[v->decision]);
    json_set_text(object, "risk", risk_name(v->risk));
    json_set_text(object, "rule", *v->rule ? v->rule : NULL);
    json_set_text(object, "reason", v->reason);
    return object;
}

static cJSON *make_question(const plan *p, const audit_subject *subject, const verdict *v,
                            bytes action)
{
    scoped(buffer) shown = {0};
    autofree char *start = text_make_plain((bytes){action.data, MIN(action.size, MOST_SHOWN)});
    autofree char *arguments = text_shell_join(&p->words);
    buffer_append_text(&shown, start);
    if (action.size > MOST_SHOWN)
        buffer_printf(&shown, "\n[%zu more bytes]", action.size - (size_t)MOST_SHOWN);
    if (!p->is_command && *arguments)
        buffer_printf(&shown, "\n[arguments: %.16000s]", arguments);

    cJSON *question = describe_verdict(v);
    json_set_text(question, "run_id", subject->run_id);
    json_set_text(question, "principal", subject->principal);
    json_set_text(question, "session", subject->session);
    json_set_text(question, "profile", subject->profile);
    json_set_text(question, "action", buffer_text(&shown));
    json_set_number(question, "wait_ms", (double)p->profile.policy.approval_ms);
    return question;
}

static bool ask_a_person(caller *c, const plan *p, const cJSON *question, error *err)
{
    if (json_is_true(c->request, "can_ask")) {
        owned(cJSON) *answer = caller_ask(c, "approval", cJSON_Duplicate(question, true), err);
        return answer &&
               (json_is_true(answer, "allow") || fail(err, ERROR_DENIED, "it was not approved"));
    }
    if (p->profile.policy.queue)
        return approval_await(c->broker->state_folder, question, p->profile.policy.approval_ms,
                              &c->progress, err);
    return fail(err, ERROR_DENIED, "it needs a person's approval, and nobody can be asked%s",
                caller_remedy(c, "; run it on a terminal, or set policy.queue in the profile"));
}

/* The code, or the command line. It is read from the request, which may never have become a plan.
 */
static void describe_action(buffer *out, const caller *c)
{
    scoped(strlist) command = {0};
    json_strings(&command, c->request, "command");
    autofree char *line = text_shell_join(&command);
    buffer_append_text(out, line);
    buffer_append(out, c->code.data, c->code.size);
}

static bool record(const caller *c, const audit_subject *subject, risk level, bool approved,
                   const char *reason, error *err)
{
    scoped(buffer) action = {0};
    scoped(strlist) secrets = {0};
    describe_action(&action, c);
    json_strings(&secrets, c->request, "env");
    sha256_digest digest = sha256_of(buffer_bytes(&action));
    audit_decision entry = {
        buffer_bytes(&action), &secrets, risk_name(level), approved, reason, digest.hex};
    return audit_write_decision(c->broker->audit, subject, &entry, err);
}

bool admission_refuse(caller *c, const audit_subject *subject, error *err)
{
    error refusal = *err;
    json_set_text(c->result, "risk", risk_name(RISK_CRITICAL));
    if (record(c, subject, RISK_CRITICAL, false, refusal.message, err))
        *err = refusal;
    return false;
}

bool admission_grant(caller *c, const plan *p, const audit_subject *subject, error *err)
{
    verdict v;
    if (!judge(&v, c, p, err))
        return admission_refuse(c, subject, err);

    error outcome;
    bool approved = v.decision == DECISION_RUN;
    fail(&outcome, ERROR_DENIED, "%s", v.reason);
    if (v.decision == DECISION_ASK) {
        scoped(buffer) action = {0};
        describe_action(&action, c);
        owned(cJSON) *question = make_question(p, subject, &v, buffer_bytes(&action));
        approved = ask_a_person(c, p, question, &outcome);
        if (approved)
            fail(&outcome, ERROR_DENIED, "a person approved");
        fail_context(&outcome, "%s", v.reason);
    }

    if (!record(c, subject, v.risk, approved, outcome.message, err))
        return false;
    *err = outcome;
    return approved || fail_context(err, "denied (%s risk)", risk_name(v.risk));
}

cJSON *admission_preview(caller *c, const plan *p, error *err)
{
    verdict v;
    return judge(&v, c, p, err) ? describe_verdict(&v) : NULL;
}
