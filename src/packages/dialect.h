/* What index.c needs to know of a tool, and what the tools share. */
#pragma once

#include "packages/index.h"

typedef enum {
    SETTING_URLS,   /* indexes, apart by spaces */
    SETTING_CHOICE, /* bears on what is installed */
    SETTING_PLAIN,
    SETTING_SECRET,
    SETTING_FILE,
} setting_kind;

/* A table of these ends in a row with no pattern. */
typedef struct {
    const char *pattern; /* of its keys */
    setting_kind kind;
    const char *variables[4]; /* they override the files; of several that are set, the first */
} setting;

struct index_dialect {
    const char *heading; /* of its configuration file */
    const setting *settings;
    const char *index_key, *public_index, *public_host;
    const char *public_file_host;  /* where that index keeps its files, or NULL */
    const char *extra_authorities; /* a variable that names more certificates, or NULL */
    const char *file_variables[5]; /* those that `read_files` looks at */
    /* Sets KEY=VALUE in `out` from the user's configuration files. */
    bool (*read_files)(strlist *out, const strlist *variables, const environment *env, error *err);
};

/* Appends the lines of a file that may be missing, with no BOM and no line ends. */
bool config_lines(strlist *out, const char *path, error *err);
/* The caller frees both results. */
char *config_trim(const char *text, size_t size);
/* `path` with the user's HOME for a leading "~". */
char *config_expand_home(const char *path, const strlist *variables);
