/* A front end's side of the protocol: find or start the broker, and make calls on it.
 * docs/protocol.md lists the requests. The process must ignore SIGPIPE. */
#pragma once

#include "base/json.h"
#include "wire/tree_sink.h"
#include "wire/tree_source.h"

/* One connection, which carries one call at a time. Use one for each thread. */
typedef struct client client;

typedef enum {
    BROKER_SHARED,  /* the user's broker, started if need be */
    BROKER_RUNNING, /* the same, but ERROR_NOT_FOUND where none runs */
    BROKER_PRIVATE, /* a child of this process, with no pool and no sessions */
} broker_choice;

client *client_connect(broker_choice choice, error *err);
void client_close(client *c);
DEFINE_OWNED(client, client_close)

/* Only `request` is required, and everything stays the caller's. */
typedef struct {
    cJSON *request; /* the call adds the keys that follow from the rest */
    bytes code;
    tree_source *inputs;
    tree_sink *outputs;

    /* The program's stdin is `stdin_data` or, with `relay_stdin`, what `stdin_fd` gives. */
    bytes stdin_data;
    bool relay_stdin;
    int stdin_fd;

    /* Descriptors above 0 to watch. The first, once readable or hung up, cancels the call; it is
     * not read. The second is drained, and the size of the terminal `stdin_fd` is sent. */
    int cancel_fd, resize_fd;

    void *context;
    /* Gets output live, and returns false to cancel. Without it, the result holds the output. */
    bool (*on_output)(void *context, int stream, bytes data);
    /* Progress, such as that of a pull. */
    void (*on_notice)(void *context, const char *line);
    /* Asks a person about a high risk. Without it, nobody can be asked. */
    bool (*on_approval)(void *context, const cJSON *question);
} client_call;

/* An `on_notice` that says each line on stderr. */
void client_say_notice(void *context, const char *line);

/* Always returns a result object, which the caller deletes. */
cJSON *client_perform(client *c, const client_call *call);
/* False once the connection is lost, or was used to cancel a call. */
bool client_is_usable(const client *c);

/* One call on a connection of its own to the shared broker. */
cJSON *client_perform_once(const client_call *call);

/* `{"op": op}` */
cJSON *client_request(const char *op);
/* Sets `profile`. A reference that looks like a file's is made absolute. */
void client_request_profile(cJSON *request, const char *reference);
/* Adds to `overrides`: ("limits.memory", "1g"). A NULL value adds nothing. */
void client_request_override(cJSON *request, const char *key, const char *value);

/* Stops each of this user's brokers, whatever its engine or build, and waits until they are gone.
 */
bool client_stop_brokers(size_t *stopped, error *err);
