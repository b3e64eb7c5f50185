/* Each sandbox has a keeper: the program ctrun-keeper, which is bubblewrap's parent and lives as
 * long as the sandbox does, even where the broker does not. Brokers ask it to act, so none of them
 * ever signals a PID that may have been reused.
 *
 * Its arguments are the broker's name and bubblewrap's command line. It listens on an abstract
 * socket, which leaves no file behind and which no sandbox's network namespace has. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Its descriptors: the guest's three, the listening socket, and then those for bubblewrap. */
enum { KEEPER_LISTENER = 3, KEEPER_FIRST_FILE };

/* A connection carries one of these bytes. */
typedef enum {
    KEEPER_NAME_BROKER = 'b', /* the answer is the name of the broker that started it */
    KEEPER_RECOVER = 'r',     /* the connection becomes the stream of `ctrun-guest --recover` */
    KEEPER_DESTROY = 'd',     /* the connection ends once the sandbox is gone */
} keeper_request;

/* Each returns a socket, or -1. */
int keeper_listen(const char *owner, const char *sandbox_id, error *err);
/* ERROR_NOT_FOUND means that there is no such keeper. */
int keeper_ask(const char *owner, const char *sandbox_id, keeper_request request, error *err);
/* Takes the next request of this user's. */
int keeper_accept(keeper_request *out);

/* Appends the IDs of the sandboxes whose keepers listen in this owner's name. */
void keeper_list(strlist *out, const char *owner);
