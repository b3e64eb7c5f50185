/* What a front end can ask for; docs/protocol.md has the requests. Each adds to the caller's
 * result, or fails. */
#pragma once

#include "broker/caller.h"

bool operation_run(caller *c, error *err);
bool operation_warm(caller *c, error *err);
bool operation_describe(caller *c, error *err);

bool operation_put(caller *c, error *err);
bool operation_get(caller *c, error *err);
bool operation_list(caller *c, error *err);

bool operation_session_ls(caller *c, error *err);
bool operation_session_rm(caller *c, error *err);
bool operation_session_put_away(caller *c, error *err);
bool operation_session_save(caller *c, error *err);
bool operation_session_load(caller *c, error *err);
