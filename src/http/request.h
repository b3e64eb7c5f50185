/* One HTTP request, and the reply that is made for it. */
#pragma once

#include <microhttpd.h>

#include "client/client.h"
#include "http/peers.h"

typedef struct {
    uint64_t most_body;
    uint64_t transfer_ms; /* for a body to arrive, and for a reply to be taken */
} request_limits;

typedef struct route route;

typedef struct {
    struct MHD_Connection *connection;
    peer *peer;
    const request_limits *limits;
    const route *route;
    cJSON *query; /* each parameter, as a string */

    tenant *tenant;
    grant grant;
    uint64_t runs, body_bytes; /* its shares of the tenant's counts */

    uint64_t body_size;
    buffer body;
    int spool; /* in place of `body`, or -1 */

    unsigned status;
    struct MHD_Response *reply;
    bool has_writer; /* a thread that writes the reply, and uses the request until it is joined */
    pthread_t writer;
    int reply_pipe; /* the end that the reply is read from, or -1 */
} request;

void request_free(request *r);
/* Gives back its share of the tenant's quotas. That comes before the reply, so that a client which
 * waits for each answer is never refused. */
void request_finish_work(request *r);

/* Opens `spool`, a file with no name on the state's disk. */
bool request_open_spool(request *r, error *err);
/* Holds a call to the tenant's profiles and, with a session, to its quotas. Sets the `profile` of
 * `order`, the request to the broker. `wanted` may be NULL. */
bool request_book(booking *out, request *r, cJSON *order, const char *wanted, uint64_t adding,
                  error *err);
/* Makes a call that ends if the client hangs up. Always returns a result. */
cJSON *request_perform(request *r, client_call call);

/* Takes over `response`. `type` may be NULL. */
void reply_with(request *r, unsigned status, const char *type, struct MHD_Response *response);
/* Takes over `text`. */
void reply_text(request *r, unsigned status, const char *type, char *text);
void reply_json(request *r, const cJSON *value);
void reply_empty(request *r);
/* Gives the operator an error that only the operator can mend, and takes from `result` the remedy,
 * which needs the server's command line. */
void request_refer_to_operator(const request *r, cJSON *result);
/* The status follows from the result's `error`. */
void reply_result(request *r, const cJSON *result);
void reply_error(request *r, const error *err);
/* For what only HTTP refuses, with a code of its own. Returns false. */
bool reply_refusal(request *r, unsigned status, const char *code, const char *message);
bool reply_retry_after(request *r, unsigned seconds, const char *code, const char *message);
