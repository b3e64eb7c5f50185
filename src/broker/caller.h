/* A front end's connection, and the call that it is making now. */
#pragma once

#include "base/crypto.h"
#include "broker/broker.h"
#include "wire/frame.h"

typedef struct sandbox sandbox;

typedef struct {
    progress progress; /* sends notices, and tells when the caller has given up */
    broker *broker;
    int fd;
    pid_t job; /* its process group: the connections of one job share their turns */
    buffer in, out;
    bool hung_up; /* it has cancelled */
    bool gone;    /* and reads nothing more */

    uint32_t channel;
    cJSON *request, *result;
    buffer code;
    size_t request_size; /* with the code */
    uint64_t began_us;

    sandbox *held;      /* for the next call, under `hold` */
    sha256_digest heir; /* stands for the calls that may have it */
    sandbox *spent;     /* to be destroyed once the caller has its answer */
} caller;

/* Takes over `fd`. */
caller *caller_new(broker *b, int fd);
void caller_close(caller *c);
DEFINE_OWNED(caller, caller_close)

/* Waits for the next call. False at the end of the connection. */
bool caller_await_request(caller *c);
void caller_send_result(caller *c);

/* The next frame of this call, if a whole one has been read. */
bool caller_take(caller *c, frame *out);
/* Reads what has arrived. */
void caller_receive(caller *c);
/* Waits for the next frame of this call. */
bool caller_await(caller *c, frame *out, error *err);

/* Waits until `signal` is readable or `deadline` has passed. Fails if the caller gives up. */
bool caller_sleep(caller *c, int signal, uint64_t deadline, error *err);

/* Queues a frame. */
void caller_send(caller *c, frame_type type, bytes payload);
/* Writes what the socket takes now. */
void caller_flush(caller *c);
/* Writes everything, however slowly it is read. */
bool caller_drain(caller *c, error *err);

/* Adds to the result's `notices`. */
PRINTF(2, 3) void caller_warn(caller *c, const char *format, ...);
/* Sends ASK, and returns the answer or NULL. It takes over `question`. */
cJSON *caller_ask(caller *c, const char *kind, cJSON *question, error *err);
/* A variable of the front end's environment, or NULL. The caller frees it. */
char *caller_variable(caller *c, const char *name);

const char *caller_principal(const caller *c);
/* `remedy`, for whoever has ctrun's command line and profiles. A tenant or a model, which has not,
 * gets "". */
const char *caller_remedy(const caller *c, const char *remedy);
/* Fails with ERROR_CANCELLED, saying by whom. */
bool caller_fail_cancelled(const caller *c, error *err);
