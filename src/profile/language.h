/* Languages are rows of the tables in languages/, and of the user's own languages.yaml. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/resources.h"
#include "base/strlist.h"

/* An interpreter that starts ahead of its program; see "Booted interpreters" in docs/protocol.md.
 */
typedef struct {
    strlist command;      /* empty where the language has none */
    strlist script_names; /* files of src/guest/boot, which are embedded in the program */
    bytes script;         /* those, joined; the language owns it */
    bool forks;           /* it can serve as the parent of further interpreters */
    bool repl;            /* it can run cells */
    strlist unless_env;   /* patterns of variables that an interpreter reads as it starts */
} language_boot;

typedef struct {
    char *name;
    strlist aliases, extensions, interpreters; /* for --lang, a file's name and a #! line */
    strlist images;                            /* in order of preference */
    bool users_images;                         /* they come from the user's table */
    char *file;                                /* the name for code that came with none */
    /* In these, {file} is the source, {build} an empty folder, and {name} and {class} are as in
     * language_expand. The code's own arguments follow `run`. */
    strlist compile, run;
    char *sample;           /* a small program for a waiting sandbox to run, or NULL */
    char *sample_file;      /* as `file`, for that one */
    strlist env;            /* NAME=VALUE */
    resource_limits limits; /* those that it needs; 0 for the rest */
    language_boot boot;
} language;

/* Picks by `name`, else by the extension of `file`, else by the #! line of `code`. Code with no
 * name and no file is Python. The first two may be NULL. */
bool language_select(language *out, const char *config_folder, const char *name, const char *file,
                     bytes code, error *err);
void language_free(language *lang);

bool language_names(strlist *out, const char *config_folder, error *err);

/* The code as the language's tools want it: with no BOM, and with lines that end in LF. */
void language_clean_source(buffer *code);
/* Appends `command` with {name} and {class} filled in: the source's public class, and the full name
 * of the class that has `main`. Each stands in for the other, and "Main" for both. */
void language_expand(strlist *out, const strlist *command, bytes code);
