/* Where the user's own pip or npm would get its packages, and with what credentials. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Where the installer finds its script, its configuration and the files that this names. */
#define INSTALLER_FOLDER "/tmp/installer"

/* How one tool is configured. */
typedef struct index_dialect index_dialect;
extern const index_dialect pip_dialect, npm_dialect;

/* The user's environment, which is another process's. */
typedef struct {
    /* Appends NAME=VALUE for those of `names` that are set and not empty. */
    void (*fetch)(void *context, strlist *out, const strlist *names);
    void *context;
} environment;

typedef struct {
    buffer config;   /* the tool's configuration file, with only the settings that are honoured */
    strlist files;   /* NAME=PATH: files of the host that it expects in INSTALLER_FOLDER */
    strlist env;     /* for the tool */
    strlist sources; /* the settings that decide what is installed, less any credentials */
    strlist hosts;   /* HOST:PORT of each index */
    strlist secrets;
} index_settings;

bool index_settings_read(index_settings *out, const index_dialect *dialect, const environment *env,
                         error *err);
void index_settings_free(index_settings *s);

/* Whether an item of `hosts` is the tool's default, as against the user's choice. */
bool index_host_is_public(const index_dialect *dialect, const char *host);

/* `text` with asterisks for each credential. The caller frees it. */
char *index_settings_mask(const index_settings *s, const char *text);
