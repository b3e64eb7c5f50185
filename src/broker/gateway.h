/* Connects a guest's proxy to the egress process, under the grants of the calls now running. */
#pragma once

#include <sys/queue.h>

#include "broker/caller.h"

/* What one call may reach. */
typedef struct grant grant;

typedef struct {
    pthread_mutex_t lock;
    LIST_HEAD(, grant) grants;
    LIST_HEAD(, passage) passages;
    atomic_uint passage_count;
    atomic_bool has_proxy; /* some call has been given one */
} gateway;

/* `extra_hosts`, which the profile's list includes, are for this call only. Route keys are fetched
 * now, and the routes' variables are set in `env`. */
grant *grant_new(strlist *env, caller *c, const profile *p, const strlist *extra_hosts,
                 const audit_subject *subject, error *err);
void grant_free(grant *g);
DEFINE_OWNED(grant, grant_free)
/* Whether there is anything to reach, and so a proxy to offer. */
bool grant_is_open(const grant *g);

/* The gateway takes over `g`. */
void gateway_admit(gateway *gate, grant *g);
/* Ends the call of `g`, and puts what was blocked in its result. In a session, what the profile
 * grants stays in force for the background until the next call. */
void gateway_dismiss(gateway *gate, grant *g, bool in_session, cJSON *result);
void gateway_free(gateway *gate);

/* Serves a channel that the guest opened with CONNECT, on a thread of its own. */
bool gateway_accept(sandbox *s, uint32_t channel_id, error *err);
