/* Policy, approval and the audit record: what stands between a plan and its run. */
#pragma once

#include "broker/plan.h"

/* Fails with ERROR_DENIED, or with whatever kept the decision from being recorded. */
bool admission_grant(caller *c, const plan *p, const audit_subject *subject, error *err);

/* Records `err` as the denial of a request that never came before the policy. Returns false. */
bool admission_refuse(caller *c, const audit_subject *subject, error *err);

/* The verdict as --dry-run shows it. Nobody is asked, and nothing is recorded. */
cJSON *admission_preview(caller *c, const plan *p, error *err);
