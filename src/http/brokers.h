/* Calls on the broker that are made for tenants. Any thread may use these. */
#pragma once

#include "client/client.h"

/* Makes one call, which must not ask to hold its sandbox. Always returns a result. */
cJSON *brokers_perform(const client_call *call);

/* The name by which the broker knows a tenant. The caller frees it. */
char *brokers_principal(const char *tenant_name);
/* A request that is made for a tenant; `session` may be NULL. */
cJSON *brokers_request(const char *op, const char *tenant_name, const char *session);
