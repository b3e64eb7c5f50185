/* One booted interpreter, and the messages of docs/protocol.md to and from it. Once code has run in
 * the sandbox, what it says is as hostile as the code. */
#pragma once

#include "guest/guest.h"

typedef struct {
    child *child;
    int control;
    buffer in, out;
    bool ready; /* waiting for its next message */
    bool lost;  /* dead, or talking nonsense */
    bool is_copy;
    uint64_t born;
    strlist answer; /* the last message from it */
} interpreter;

/* `boot` is the fields of BOOT. */
interpreter *interpreter_boot(guest *g, bytes boot, const strlist *env, error *err);
/* Asks `parent` for a copy of itself. */
interpreter *interpreter_fork(guest *g, interpreter *parent, error *err);

void interpreter_advance(guest *g, interpreter *i);

/* Sends `run` or `cell`. `stdin_fd` goes along unless it is -1. */
void interpreter_send(interpreter *i, const char *verb, const char *folder, const strlist *env,
                      const strlist *words, int stdin_fd);

/* Kills `*i`, if there is one, and leaves NULL. */
void interpreter_discard(guest *g, interpreter **i);
