/* Command lines. A command is a table, from which come its parser, its help, its part of the manual
 * page and its completions. The name of a value or an operand, such as SESSION or DIR, says what a
 * shell offers for it; see admin/completion/values.c. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/json.h"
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

/* A table of these ends in a row with no name. `run` gets its own name as argv[0]. */
typedef struct {
    const char *name;
    int (*run)(char **argv);
    const char *summary;
} subcommand;

typedef struct {
    const char *usage; /* lines, each as it would follow "ctrun " */
    const char *description;
    const char *examples;       /* lines, or NULL */
    const option *options[3];   /* up to three tables */
    bool ends_at_operand;       /* whatever follows the first operand is an operand too */
    const subcommand *commands; /* that may stand in place of the options, or NULL */
} command_line;

/* The rows of all of a command's tables in turn; NULL past the last. */
const option *options_at(const command_line *line, size_t index);

/* Reads argv[1...] into `fields` and `operands`. After a fault it reads on, so that a later --json
 * still counts, and reports the first. -h and --help print the help and exit. */
bool options_parse(void *fields, strlist *operands, const command_line *line, char **argv,
                   error *err);

/* Fails with the command's usage unless there are from `least` to `most` operands. */
bool operands_check(const strlist *operands, size_t least, size_t most, const command_line *line,
                    error *err);

/* NULL if there is none of that name. */
const subcommand *subcommand_find(const subcommand *table, const char *name);

/* Runs the subcommand that argv[1] names and returns its exit code. `group` is what the user typed
 * before it, such as "ctrun session"; `epilogue`, or NULL, ends the help. A subcommand that
 * succeeds fails after all if what it printed through stdio cannot be written. */
int subcommand_run(const char *group, const subcommand *table, const char *epilogue, char **argv);
/* One line on stdout, through stdio. */
void subcommand_print_json(const cJSON *value);
