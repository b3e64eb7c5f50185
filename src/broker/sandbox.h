/* A started guest, and the thread that sorts what it sends into channels. */
#pragma once

#include <sys/queue.h>

#include "broker/gateway.h"
#include "broker/roster.h"
#include "broker/spec.h"
#include "wire/frame.h"

typedef struct channel channel;

typedef struct sandbox {
    TAILQ_ENTRY(sandbox) link; /* the pool's */
    broker *broker;
    roster_entry *entry;
    sandbox_spec spec;
    guest_link *stream;
    cJSON *enforced;
    gateway gateway;
    bool warm;                      /* it was waiting when it was taken */
    _Atomic uint64_t disk_bytes;    /* what /work held at the end of the last call */
    _Atomic uint64_t cell_deadline; /* of the last REPL cell to start, or when that ended */

    pthread_mutex_t writing; /* keeps frames whole */

    pthread_mutex_t booting;
    strlist boots; /* the keys of the interpreters that it has been sent */

    pthread_mutex_t lock; /* the rest, and the queues of the channels */
    pthread_cond_t changed;
    unsigned references;
    LIST_HEAD(, channel) channels;
    uint32_t calls;
    buffer facts; /* of READY */
    bool booted;
    uint64_t footprint; /* its memory once booted */
    bool lost;
    error loss;
    bool keep;    /* its container outlives this struct */
    bool lingers; /* its guest stays when the stream ends, as a session's does */
} sandbox;

/* Returns once the guest has shown that it is confined as `spec` says. */
sandbox *sandbox_start(broker *b, const sandbox_spec *spec, error *err);
/* A stream to a session's sandbox whose broker has gone. It serves GET alone, and is kept. */
sandbox *sandbox_recover(broker *b, backend *engine, const char *id, error *err);

sandbox *sandbox_ref(sandbox *s);
void sandbox_unref(sandbox *s);
/* Ends the stream, and with it every call, and gives up a reference. Unless it is to be kept, the
 * sandbox is destroyed in the background. */
void sandbox_end(sandbox *s);
DEFINE_OWNED(sandbox, sandbox_end)

/* From now on a lost stream leaves the sandbox standing, for `keep_ms`. */
bool sandbox_become_session(sandbox *s, uint64_t keep_ms, bool restored, error *err);
/* One that is not kept is destroyed when it ends. */
void sandbox_set_kept(sandbox *s, bool kept);

/* Has the guest boot this interpreter, unless it has already. `boot` may be empty. */
bool sandbox_boot(sandbox *s, bytes boot, error *err);
bool sandbox_await_booted(sandbox *s, error *err);

/* Ends the stream, and gives its calls `cause` unless they have another. */
void sandbox_lose(sandbox *s, const error *cause);
/* True unless the stream has ended; `err` then says how. */
bool sandbox_check(sandbox *s, error *err);
/* Writes whole frames. */
bool sandbox_write(sandbox *s, bytes frames, error *err);
