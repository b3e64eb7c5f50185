/* What exec, run and shell share: their flags, and one call from request to exit code. */
#pragma once

#include "client/client.h"
#include "client/sandbox_options.h"

typedef struct {
    sandbox_options sandbox;
    strlist files;
    const char *out, *cwd, *session;
    bool here, json, dry_run, no_daemon;

    const char *code; /* these two are exec's alone */
    bool repl;

    strlist operands;
    cJSON *request;
    buffer source;
    const char *script; /* the host's file, if the code came from one */
    bool stdin_used;    /* for the code itself */
    bool on_terminal;   /* the program gets one, and the user's is put in raw mode */
} launch;

extern const option launch_option_table[];

/* `prepare` turns the operands into the request's program. Returns ctrun's exit code. */
int launch_main(char **argv, const command_line *line, bool (*prepare)(launch *l, error *err));

/* Whether the whole current folder is copied to /work. */
bool launch_copies_here(const launch *l);
