/* What the records say. */
#include "audit/audit.h"

#include "audit/chain.h"
#include "audit/mask.h"

enum { ACTION_CHARACTERS = 100, REASON_CHARACTERS = 500 };

struct audit_log {
    char *folder;
};

/* All that an outcome takes from a result. */
static const char *const outcome_keys[] = {
    "status",       "exit_code", "signal",       "duration_ms",  "cpu_ms",     "peak_memory_bytes",
    "peak_threads", "oom_kills", "stdout_bytes", "stderr_bytes", "sandbox_id", "warm",
};

audit_log *audit_new(const char *state_folder)
{
    audit_log *log = NEW(audit_log);
    log->folder = store_folder(state_folder);
    return log;
}

void audit_free(audit_log *log)
{
    if (log)
        free(log->folder);
    free(log);
}

char *audit_summarize(bytes action, const strlist *secrets)
{
    return mask_and_cut(action, secrets, ACTION_CHARACTERS);
}

static cJSON *record_new(const char *event, const audit_subject *subject)
{
    cJSON *record = cJSON_CreateObject();
    json_set_text(record, "event", event);
    json_set_text(record, "run_id", subject->run_id);
    json_set_text(record, "principal", subject->principal);
    json_set_text(record, "session", subject->session);
    json_set_text(record, "profile", subject->profile);
    return record;
}

static void add_decision(cJSON *record, const audit_decision *d)
{
    autofree char *action = audit_summarize(d->action, d->secrets);
    autofree char *reason = mask_and_cut(bytes_of(d->reason), d->secrets, REASON_CHARACTERS);
    json_set_text(record, "action", action);
    json_set_text(record, "risk", d->risk);
    json_set_bool(record, "approved", d->approved);
    json_set_text(record, "reason", reason);
}

static bool append(audit_log *log, const cJSON *record, error *err)
{
    if (chain_append(log->folder, record, STORE_FILE_SIZE, err))
        return true;
    return fail(err, ERROR_AUDIT,
                "%s; nothing runs without an audit record, so free some space or "
                "repair that path",
                err->message);
}

bool audit_write_decision(audit_log *log, const audit_subject *subject, const audit_decision *d,
                          error *err)
{
    owned(cJSON) *record = record_new("decision", subject);
    add_decision(record, d);
    json_set_text(record, "code_sha256", d->code_sha256);
    return append(log, record, err);
}

bool audit_write_outcome(audit_log *log, const audit_subject *subject, const cJSON *result,
                         error *err)
{
    owned(cJSON) *record = record_new("outcome", subject);
    for (size_t i = 0; i < COUNT(outcome_keys); i++) {
        const cJSON *value = json_get(result, outcome_keys[i]);
        cJSON_AddItemToObjectCS(record, outcome_keys[i],
                                value ? cJSON_Duplicate(value, false) : cJSON_CreateNull());
    }
    /* An error's message may quote the code's output. */
    json_set_text(record, "error", json_string(json_get(result, "error"), "code"));
    return append(log, record, err);
}

bool audit_write_event(audit_log *log, const audit_subject *subject, const char *event,
                       const char *risk, const char *action, const char *reason, error *err)
{
    owned(cJSON) *record = record_new(event, subject);
    add_decision(record,
                 &(audit_decision){.action = bytes_of(action), .risk = risk, .reason = reason});
    return append(log, record, err);
}
