/* Holds one tenant to its quotas on sessions and stored bytes.
 *
 * The broker's records are the truth, so nothing here needs saving. The ledger is a copy of them,
 * plus what the calls in flight may add. It is read again when in doubt, before a session is
 * created and before a call is refused. */
#pragma once

#include <sys/queue.h>

#include "http/tokens.h"

typedef struct account account;

typedef struct {
    pthread_mutex_t lock;
    LIST_HEAD(, account) accounts; /* one for each session */
    uint64_t reserved;
    bool current;
} ledger;

/* One call's place in a session. `{0}` is none. */
typedef struct {
    ledger *ledger;
    account *account;
    uint64_t reserved;
    const char *profile; /* the session's; it lasts as long as the booking */
} booking;

/* Makes room for a call that will send up to `adding` bytes to `session`. If the session is new, it
 * gets `profile`. */
bool ledger_book(booking *out, ledger *l, const grant *g, const char *session, const char *profile,
                 uint64_t adding, error *err);
/* Ends the booking. `result` is the call's, or NULL if it was not made. */
void ledger_settle(booking *b, const cJSON *result);
void booking_free(booking *b);

/* Says that the broker's records have changed. */
void ledger_doubt(ledger *l);

typedef struct {
    uint64_t sessions, bytes;
} holdings;

holdings ledger_holdings(ledger *l, const char *tenant_name);
