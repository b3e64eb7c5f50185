#include "http/brokers.h"

#include "base/result.h"

static struct {
    pthread_mutex_t lock;
    client *clients[64];
    size_t count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

static client *take_idle(void)
{
    LOCKED(&idle.lock);
    return idle.count > 0 ? idle.clients[--idle.count] : NULL;
}

static void keep_if_room(client **c)
{
    LOCKED(&idle.lock);
    if (idle.count < COUNT(idle.clients))
        idle.clients[idle.count++] = take(*c);
}

cJSON *brokers_perform(const client_call *call)
{
    error err;
    owned(client) *c = take_idle();
    if (!c && !(c = client_connect(BROKER_SHARED, &err)))
        return result_from_error(&err);
    cJSON *result = client_perform(c, call);
    if (client_is_usable(c))
        keep_if_room(&c);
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
