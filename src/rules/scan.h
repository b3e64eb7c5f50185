/* Reads code without running it, and reports what it would do as far as its text shows. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Of substitutions, subshells, `sh -c` and calls that start commands, within one another. */
enum { SCAN_MOST_DEPTH = 64 };

typedef enum { DIALECT_OTHER, DIALECT_SHELL, DIALECT_PYTHON, DIALECT_JAVASCRIPT } dialect;

/* The dialect of a language or an interpreter, such as "python" or "/bin/bash". */
dialect dialect_of(const char *name);

typedef enum {
    ACT_COMMAND,      /* starts the program `name`, which has lost its folder */
    ACT_CALL,         /* calls a function that does the work of the program `name` */
    ACT_WRITE,        /* opens the file `name` for writing */
    ACT_IMPORT,       /* imports the Python module `name` */
    ACT_RUN_DOWNLOAD, /* hands what it has downloaded to an interpreter */
} act_kind;

typedef struct {
    act_kind kind;
    const char *name;
    /* Words (see rules/words.h) without their quotes. What only a run could tell, such as a
     * variable's value, starts with '$'. */
    bytes arguments;
    const char *place; /* in the outermost code; NULL within a command line */
} act;

/* An act lasts only as long as the call. */
typedef void act_observer(void *context, const act *a);

/* Both take linear time, put up with any syntax error, and fail only on too deep a nesting. */
bool scan_code(dialect d, bytes code, act_observer *observer, void *context, error *err);
bool scan_command(const strlist *command, act_observer *observer, void *context, error *err);
