/* A command's table, as help. --help is for people. --help=json is what the manual page and the
 * shells' completions are made from. */
#pragma once

#include "base/options.h"

/* Prints the form of help that `word` asks for. False if it asks for none. */
bool help_print(const command_line *line, const char *word);

/* The same for a table of subcommands; see subcommand_run. */
bool help_print_group(const char *group, const subcommand *table, const char *epilogue,
                      const char *word);
void help_list_group(FILE *out, const char *group, const subcommand *table, const char *epilogue);
