/* Which sandboxes have a keeper: this broker's own, and the brokers that are alive. */
#pragma once

#include "broker/broker.h"

typedef struct roster_entry roster_entry;

roster *roster_new(const broker *b);
/* Lets other brokers of the state folder see that this one is alive. A state folder that cannot be
 * written is left for the calls to report, so this is repeated; once done, it does nothing. */
void roster_announce(roster *r);
void roster_withdraw(roster *r);
/* Forgets the brokers that have died, and says whether there were any. */
bool roster_bury(roster *r);

/* An entry is added before its sandbox is started, and removed after that has been destroyed. */
roster_entry *roster_add(roster *r);
void roster_name(roster_entry *entry, const char *sandbox_id);
void roster_remove(roster_entry *entry);
size_t roster_count(roster *r);
void roster_await_empty(roster *r, uint64_t deadline);

/* Whether the sandbox, which `broker_id` started, is in a living broker's hands. One that is still
 * starting has no name yet, so a "no" is sure only after roster_await_names. */
bool roster_is_tended(roster *r, const char *sandbox_id, const char *broker_id);
/* Waits for the starts that are now under way. */
bool roster_await_names(roster *r, uint64_t deadline);
