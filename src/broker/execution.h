/* Runs a plan's program in a sandbox, and fills in the result. */
#pragma once

#include "broker/plan.h"
#include "broker/sandbox.h"

/* True if the program came to a verdict, whatever that is. `reused` says that a sandbox which is
 * not a session's serves more than this call. */
bool execution_run(caller *c, const plan *p, sandbox *s, const audit_subject *subject, bool reused,
                   error *err);

/* The program's whole command line, with {file} and {build} left to the guest. */
void execution_command(strlist *out, const caller *c, const plan *p);
/* The name under which the source is placed. The caller frees it. */
char *execution_file_name(const caller *c, const plan *p);
