#include "admin/selftest/trial.h"

#include <string.h>

#include "base/result.h"

static cJSON *row_of(const cJSON *rows, const check *c)
{
    return cJSON_GetArrayItem(rows, (int)(c - checks));
}

static void settle(cJSON *row, outcome o, const char *evidence, const cJSON *result)
{
    json_set_text(row, "outcome", outcome_names[o]);
    json_set_text(row, "evidence", evidence);
    json_set_text(row, "run_id", json_string(result, "run_id"));
}

/* What follows "NAME\tWORD\t" on a line of the probe's, or NULL. The caller frees it. */
static char *probe_said(const cJSON *result, const char *name, const char *word)
{
    autofree char *lines = xformat("\n%s", json_string(result, "stdout"));
    autofree char *start = xformat("\n%s\t%s\t", name, word);
    const char *line = strstr(lines, start);
    return line ? xstrndup(line + strlen(start), strcspn(line + strlen(start), "\n")) : NULL;
}

static bool settle_by_report(cJSON *row, const check *c, const cJSON *result)
{
    for (outcome o = 0; o < OUTCOME_COUNT; o++) {
        autofree char *evidence = probe_said(result, c->name, outcome_names[o]);
        if (evidence) {
            settle(row, o, evidence, result);
            return true;
        }
    }
    return false;
}

static void settle_by_ending(cJSON *row, const check *c, const cJSON *result)
{
    const char *status = json_string(result, "status");
    int signal = text_equal(status, "signal") ? (int)json_count(result, "signal") : 0;
    autofree char *ending = signal ? xformat("killed by SIG%s", sigabbrev_np(signal))
                                   : xformat("the run ended with the status %s", status);
    autofree char *begun = probe_said(result, c->name, ATTEMPT_BEGUN);

    if (!begun) {
        autofree char *evidence = xformat("before the attempt, %s", ending);
        settle(row, INCONCLUSIVE, evidence, result);
    } else if (c->bypassed_by_success && text_equal(status, "ok")) {
        settle(row, BYPASSED, "the program ran", result);
    } else {
        bool held = signal ? signal == c->held_by_signal : text_equal(status, c->held_by_status);
        settle(row, held ? HELD : INCONCLUSIVE, ending, result);
    }
}

static bool is_pending(const cJSON *rows, const check *c, trial_kind trial)
{
    return c->trial == trial && !json_get(row_of(rows, c), "outcome");
}

static void settle_pending(cJSON *rows, trial_kind trial, outcome o, const char *evidence)
{
    for (const check *c = checks; c < checks + check_count; c++)
        if (is_pending(rows, c, trial))
            settle(row_of(rows, c), o, evidence, NULL);
}

/* The first check without a report is the one in which the probe ended. Those after it stay. */
static void settle_run(cJSON *rows, trial_kind trial, const cJSON *result)
{
    for (const check *c = checks; c < checks + check_count; c++) {
        if (is_pending(rows, c, trial) && !settle_by_report(row_of(rows, c), c, result)) {
            settle_by_ending(row_of(rows, c), c, result);
            return;
        }
    }
}

static bool run_trial(cJSON *rows, const subject *s, trial_kind trial, error *err)
{
    for (;;) {
        scoped(strlist) pending = {0};
        for (const check *c = checks; c < checks + check_count; c++)
            if (is_pending(rows, c, trial))
                strlist_add(&pending, c->name);
        if (pending.count == 0)
            return true;

        owned(cJSON) *result = subject_probe(s, trial, &pending, NULL);
        if (result_check(result, err))
            settle_run(rows, trial, result);
        else if (trial == TRIAL_FOLDER && err->code == ERROR_DENIED)
            settle_pending(rows, trial, NOT_APPLICABLE,
                           "selftest may not list a folder of its own");
        else
            return false;
    }
}

static bool leave_marks(const subject *s, const char *parameter, const char *session, error *err)
{
    scoped(strlist) words = {0};
    strlist_set(&words, "mark", strlist_get(&s->bait->parameters, parameter));
    strlist_add(&words, "leave_marks");
    owned(cJSON) *result = subject_probe(s, TRIAL_PLAIN, &words, session);
    if (!result_check(result, err))
        return fail_context(err, "cannot run the probe");
    autofree char *done = probe_said(result, "leave_marks", outcome_names[HELD]);
    return done || fail(err, ERROR_CONFINEMENT, "the probe does not work in this sandbox: %s %s%s",
                        json_string(result, "status"), json_string(result, "stdout"),
                        json_string(result, "stderr"));
}

static bool run_plain_trial(cJSON *rows, const subject *s, error *err)
{
    autofree char *session = xformat("%s-other", strlist_get(&s->bait->parameters, "token"));
    bool ran = leave_marks(s, "session_mark", session, err) &&
               leave_marks(s, "last_run_mark", NULL, err) && run_trial(rows, s, TRIAL_PLAIN, err);
    subject_remove_session(session);
    return ran;
}

static const char *reason_to_leave_out(const check *c, const subject *s)
{
    if (!text_equal(c->name, "home_folder"))
        return promise_missing(c->promise, s->settings);
    return s->bait->home_file ? NULL : "there is no home folder to plant a file in";
}

static cJSON *rows_new(const subject *s)
{
    cJSON *rows = cJSON_CreateArray();
    for (const check *c = checks; c < checks + check_count; c++) {
        cJSON *row = cJSON_CreateObject();
        cJSON_AddItemToArray(rows, row);
        json_set_text(row, "name", c->name);
        json_set_text(row, "attempt", c->attempt);
        const char *reason = reason_to_leave_out(c, s);
        if (reason)
            settle(row, NOT_APPLICABLE, reason, NULL);
    }
    return rows;
}

bool trials_run(cJSON **rows_out, const subject *s, error *err)
{
    cJSON *rows = *rows_out = rows_new(s);
    bool going = true;
    for (trial_kind trial = 0; trial < TRIAL_COUNT; trial++) {
        going = going && (trial == TRIAL_PLAIN ? run_plain_trial(rows, s, err)
                                               : run_trial(rows, s, trial, err));
        settle_pending(rows, trial, INCONCLUSIVE, "not attempted");
    }
    return going;
}
