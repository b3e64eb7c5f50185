/* The functions of Python and JavaScript that matter to the rules, and what a call of one does. */
#pragma once

#include "rules/scanner.h"

typedef enum {
    CALL_COMMAND, /* its first argument is a line for a shell, or a list of words */
    CALL_WORDS,   /* its arguments are the command's words */
    CALL_EXEC,    /* the same, after the path of the program */
    CALL_RMTREE,
    CALL_REMOVE, /* as CALL_RMTREE, if its options say `recursive` */
    CALL_CHMOD,
    CALL_EVAL,
    CALL_OPEN,
    CALL_WRITE,
    CALL_IMPORT,   /* gives the module that it names */
    CALL_IDENTITY, /* for our ends, gives its argument */
} call_kind;

typedef struct {
    buffer words;      /* of all the arguments, with each list spread out */
    size_t first_size; /* how much of that is the first argument */
    bool first_is_list;
    bool recursive;
} call_arguments;

void call_arguments_free(call_arguments *a);

/* `name` is qualified, as in "os.system". False if the function does not matter. */
bool call_find(call_kind *out, dialect d, const char *name);
/* Whether `name` is, or starts with, a module that has such functions. */
bool call_module_matters(dialect d, const char *name);

void call_report(scanner *s, dialect d, call_kind kind, const call_arguments *arguments);
