/* Command lines. A command is a table, from which come both its parser and its help. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/strlist.h"

typedef enum {
    OPTION_FLAG, /* sets a bool */
    OPTION_TEXT, /* sets a const char *, which points into argv */
    OPTION_LIST, /* adds to a strlist */
} option_kind;

/* A table of these ends in a row with no name. */
typedef struct {
    const char *name;
    char letter; /* or 0 */
    option_kind kind;
    size_t offset;     /* of the field in the command's own struct */
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;
} option;

typedef struct {
    const char *usage; /* lines, each as it would follow "ctrun " */
    const char *description;
    const char *examples;     /* lines, or NULL */
    const option *options[3]; /* up to three tables */
    bool ends_at_operand;     /* whatever follows the first operand is an operand too */
} command_line;

/* Reads argv[1...] into `fields` and `operands`. After a fault it reads on, so that a later --json
 * still counts, and reports the first. -h and --help print the help and exit. */
bool options_parse(void *fields, strlist *operands, const command_line *line, char **argv,
                   error *err);

/* A table of these ends in a row with no name. `run` gets its own name as argv[0]. */
typedef struct {
    const char *name;
    int (*run)(char **argv);
    const char *summary;
} subcommand;

/* Runs the subcommand that argv[1] names and returns its exit code. `group` is what the user typed
 * before it, such as "ctrun session"; `epilogue`, or NULL, ends the help. */
int subcommand_run(const char *group, const subcommand *table, const char *epilogue, char **argv);
