/* `commands.allow` as a text rule. An entry is a program and the words that must follow it. */
#pragma once

#include "profile/profile.h"
#include "rules/scan.h"
#include "rules/words.h"

/* `program` has no folder. */
bool commands_list_program(const profile *p, const char *program);
bool commands_allow(const profile *p, const act *command);
/* Why a command of `program` is not allowed, and what is. The caller frees it. */
char *commands_explain(const profile *p, const char *program);
