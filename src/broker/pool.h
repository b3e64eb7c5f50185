/* Started sandboxes that have never run anything, grouped by the spec they were built from. */
#pragma once

#include "broker/caller.h"
#include "broker/sandbox.h"

/* Without `keeps_stock`, every sandbox is started on demand. */
pool *pool_new(broker *b, bool keeps_stock);

/* Hands the caller a sandbox built from `spec`, starting one if none is ready. It never comes back.
 * `size` is how many the profile wants kept ready. The stock grows only for a `recurring` need. */
sandbox *pool_take(pool *p, const sandbox_spec *spec, uint64_t size, bool recurring, caller *c,
                   error *err);
/* Returns once `size` are ready, or as many as the memory allows. */
bool pool_fill(size_t *ready, pool *p, const sandbox_spec *spec, uint64_t size, progress *waiter,
               error *err);

/* Destroys the stock, and keeps none from now on. */
void pool_drain(pool *p);
/* One object for each group. */
cJSON *pool_describe(pool *p);
