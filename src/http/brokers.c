#include "http/brokers.h"

#include "base/result.h"
#include "client/spares.h"

cJSON *brokers_perform(const client_call *call)
{
    error err;
    client *c = spares_take(&err);
    if (!c)
        return result_from_error(&err);
    cJSON *result = client_perform(c, call);
    spares_return(c);
    return result;
}

/* No local user's name holds a colon. */
char *brokers_principal(const char *tenant_name)
{
    return xformat("tenant:%s", tenant_name);
}

cJSON *brokers_request(const char *op, const char *tenant_name, const char *session)
{
    cJSON *request = client_request(op);
    autofree char *principal = brokers_principal(tenant_name);
    json_set_text(request, "principal", principal);
    json_set_bool(request, "untrusted", true);
    if (session)
        json_set(request, "session", cJSON_CreateString(session));
    return request;
}
