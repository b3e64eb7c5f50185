/* The state of a RUN call, shared by the files that take it through its stages:
 * run.c (the order of things), run_start.c (getting a process) and run_finish.c (what it left). */
#pragma once

#include "guest/channel.h"
#include "guest/nursery.h"
#include "guest/source.h"
#include "guest/usage.h"
#include "wire/tree_sink.h"

typedef enum {
    RUN_RECEIVING, /* input files */
    RUN_STARTING,  /* may wait for an interpreter, or for its turn in the REPL */
    RUN_RUNNING,
    RUN_STOPPING, /* killing what must not outlive the program */
    RUN_DRAINING, /* the output that was still in the pipes */
    RUN_LISTING,
    RUN_EXPORTING,
} run_stage;

typedef struct {
    channel channel;
    buffer fields; /* of RUN */
    run_stage stage;
    uint64_t deadline; /* of this stage */
    uint64_t announce_at;
    bool compiling, timed_out, cancelled;

    tree_sink *inputs;
    char *folder, *build;
    strlist env;
    source source;
    rlim_t tag;

    nursery *nursery;         /* or NULL */
    interpreter *interpreter; /* the program, where it was booted; a REPL stays its nursery's */
    bool in_repl, repl_reset;
    child *child;
    int stdin_fd;
    inflow stdin_flow;
    size_t undrained[3];
    usage usage;

    uint64_t mark;
    strlist changed;
    size_t listed, inlined;
    tree_source *outputs;
} run;

const char *run_text(const run *r, const char *name);
uint64_t run_number(const run *r, const char *name);

/* Readies the folder, the environment and the source, once the input files are in. */
bool run_prepare(run *r, error *err);
/* Sets `child` to the compiler or the program, or leaves it NULL to be called again. */
bool run_start(run *r, error *err);
/* Gives up `child`, and the interpreter unless it is a REPL that lives on. */
void run_release_process(run *r);

/* Sends EXITED. */
void run_report_exit(run *r);
/* Sends the CHANGED frames that the window allows; true once all are sent. */
bool run_list_files(run *r);
