/* What the files behind broker/session.h share. */
#pragma once

#include "broker/session.h"
#include "broker/session_record.h"

struct session {
    /* Under the table's lock: */
    TAILQ_ENTRY(session) link;
    unsigned holders;
    unsigned queued;  /* of those, the ones that wait for a turn */
    sandbox *sandbox; /* changed only with `moving` held too */
    bool has_slot;    /* it counts toward its profile's `session.max` */
    char *profile;    /* that profile's name */
    uint64_t last_used, idle_ms, retry_at;
    uint64_t disk_bytes;
    const void *saver; /* the sessions_save_all that has taken it on, or NULL */

    sessions *table;
    char *folder, *name, *principal;

    /* Held while the files move between sandbox and disk, and for what follows. */
    pthread_mutex_t moving;
    int lock;              /* on the folder, against other brokers; -1 until it is opened */
    session_record record; /* as on disk; its name is NULL if the session does not exist yet */
    session_binding binding;
    error loss;       /* what the calls that overlap the news of a lost sandbox are told too */
    uint64_t loss_us; /* when that news was given */
    error damage;     /* why the record cannot be read, if its message is not empty */
};

struct sessions {
    broker *broker;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, session) held; /* live or in use */
};

/* Holds the session whether or not it exists, waiting up to `patience_ms` for another broker. */
session *session_open(sessions *all, const char *principal, const char *name, uint64_t patience_ms,
                      error *err);
/* Lets go without counting as a use. */
void session_close(session *s);

/* Each needs `moving`. */
/* Brings the files to disk from wherever they are, and destroys their sandbox. ERROR_SESSION_LOST
 * means that the sandbox has gone; nothing is changed then. */
bool session_put_away(session *s, error *err);
bool session_delete(session *s, error *err);
/* Waits for room among the live sessions of the plan's profile, putting others away. */
bool session_claim_slot(session *s, const profile *p, progress *waiter, error *err);
void session_set_sandbox(session *s, sandbox *box);
