#include "client/spares.h"

static struct {
    pthread_mutex_t lock;
    client *clients[64];
    size_t count;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

static client *take_open(void)
{
    LOCKED(&spares.lock);
    return spares.count > 0 ? spares.clients[--spares.count] : NULL;
}

client *spares_take(error *err)
{
    client *c = take_open();
    return c ? c : client_connect(BROKER_SHARED, err);
}

void spares_return(client *c)
{
    LOCKED(&spares.lock);
    if (client_is_usable(c) && spares.count < COUNT(spares.clients))
        spares.clients[spares.count++] = c;
    else
        client_close(c);
}
