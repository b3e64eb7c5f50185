#include <unistd.h>

#include "admin/doctor/checks.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/query.h"
#include "base/result.h"
#include "base/text.h"

static bool try_profile(char *name, char *pull, error *err)
{
    autofree char *ctrun = paths_program("../../bin/ctrun");
    char *argv[] = {ctrun, "run", "--no-daemon", "--json", "--pull", pull, "-p", name, "ls", NULL};
    owned(cJSON) *result = query_json(argv, err);
    if (!result || !result_check(result, err))
        return false;
    const char *status = json_string(result, "status"), *said = json_string(result, "stderr");
    return text_equal(status, "ok") ||
           fail(err, ERROR_INTERNAL, "`ls` ended as %s: %.200s", status, said ? said : "");
}

/* The user's own profile may forbid `ls` or want a session, so the trial has one of its own. */
static bool try_backend(backend_kind kind, const profile *p, error *err)
{
    bool is_pod = kind == BACKEND_KUBERNETES;
    owned(cJSON) *trial = cJSON_CreateObject();
    json_set_number(trial, "version", 1);
    json_set_text(trial, "extends", "code-exec");
    json_set_text(trial, "backend", is_pod ? "kubernetes" : "docker");
    if (p->runtime)
        json_set_text(trial, "runtime", p->runtime);
    if (p->image && is_pod)
        json_set_text(trial, "image", p->image);

    autofree char *text = json_format(trial), *state = paths_state();
    autofree char *path = xformat("%s/doctor-%d.yaml", state, getpid());
    bool ran = file_replace(path, bytes_of(text), err) &&
               try_profile(path, is_pod ? "missing" : "never", err);
    unlink(path);
    return ran;
}

void try_container(cJSON *report, backend_kind kind, const profile *p)
{
    error err;
    if (try_backend(kind, p, &err))
        report_add(report, "container", FINDING_OK, NULL,
                   "a program ran, and the kernel enforced every limit");
    else
        report_error(report, "container", FINDING_PROBLEM, &err);
}

void try_bubblewrap(cJSON *report)
{
    error err;
    if (try_profile("chatbot", "never", &err)) {
        report_add(report, "bubblewrap", FINDING_OK, NULL, "a program ran, so tiers 1 and 2 work");
        return;
    }
    fail_context(&err, "tiers 1 and 2 cannot run");
    report_error(report, "bubblewrap", FINDING_WARNING, &err);
}
