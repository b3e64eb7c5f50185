/* One language's interpreters that have run nothing yet.
 *
 * A sandbox that is used once hands over the interpreter that it booted. One that is used again
 * keeps that interpreter as a parent and hands over copies or, where the language cannot fork,
 * boots another after each call. */
#pragma once

#include "guest/interpreter.h"

struct nursery {
    LIST_ENTRY(nursery) link;
    buffer boot; /* the fields of BOOT */
    strlist env;
    interpreter *booted, *copy;
    bool is_parent;           /* `booted` has forked, and will never run code itself */
    uint64_t parent_settings; /* its process_settings at that time */
    bool wanted;              /* have one ready for the next call */
    bool failed;              /* the last attempt came to nothing */
    bool announced;

    /* The session's REPL in this language. */
    interpreter *repl;
    bool repl_busy, repl_existed;
};

void nursery_open(guest *g, const frame *boot);
nursery *nursery_find(const guest *g, const char *key);

typedef enum { NURSERY_READY, NURSERY_WAIT, NURSERY_FAILED } nursery_answer;

/* Hands over a waiting interpreter. `reused` says that the sandbox will serve another call. */
nursery_answer nursery_take(interpreter **out, guest *g, nursery *n, bool reused);

void nurseries_advance(guest *g);

/* Ends every interpreter but a parent that the code cannot have touched, and returns its PID or 0.
 */
pid_t nurseries_prune(guest *g);
