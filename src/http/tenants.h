/* Who a token belongs to, and what that tenant is using now. A tenant lasts as long as the process,
 * so replacing its token resets nothing. */
#pragma once

#include "http/ledger.h"

enum { TENANT_SERIES_KINDS = 3 };

typedef struct tenant tenant;
struct tenant {
    tenant *next; /* it never changes */
    char *name;
    ledger ledger;

    pthread_mutex_t lock; /* for what follows */
    uint64_t repaid_us, runs, body_bytes;
    cJSON *series[TENANT_SERIES_KINDS]; /* see metrics.c */
};

/* Reads the file of tokens, and says how many there are. */
bool tenants_load(size_t *count, error *err);
/* The head of the list of all that have had a token since the start. */
tenant *tenants_first(void);

/* Finds a token in the file as it is now. A file that cannot be read lets nobody in, with
 * ERROR_INTERNAL; an unknown token is ERROR_DENIED. */
tenant *tenants_identify(grant *out, const char *token, error *err);

/* Returns 0 and counts a request, or else the seconds to wait. */
unsigned tenant_pace(tenant *t, rate limit);
/* Adds `amount` to one of the tenant's counts, and to a request's share of it. A request that would
 * take the count past `most` loses its whole share in the same step, so that the others can go on.
 */
bool tenant_take(tenant *t, uint64_t *count, uint64_t *share, uint64_t amount, uint64_t most);
void tenant_give_back(tenant *t, uint64_t *count, uint64_t *share);
