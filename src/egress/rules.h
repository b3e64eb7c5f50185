/* What an allow-list says about a destination. */
#pragma once

#include "base/strlist.h"
#include "egress/destination.h"

/* The port that `rule` names, or 0 where it stands for 80 and 443. */
uint16_t rule_port(const char *rule);

bool rules_allow(const strlist *allow, const destination *wanted);

/* Why an allowed name may not lead to `resolved`, such as "a private address"; NULL if it may.
 * `own` lists this machine's addresses, as address_format writes them. */
const char *rules_refuse_address(const strlist *allow, const strlist *own,
                                 const destination *resolved);
