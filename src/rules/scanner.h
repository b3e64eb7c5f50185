/* What the parts of a scan share. They call one another as code nests: a shell script starts
 * `python3 -c`, which calls os.system, which starts a shell. */
#pragma once

#include "rules/scan.h"
#include "rules/words.h"

/* In a word, these stand for a value that only a run could tell, and for one from the network. */
#define UNKNOWN "${_}"
#define DOWNLOADED "${_downloaded}"

typedef struct {
    act_observer *observer;
    void *context;
    bytes code; /* the outermost */
    const char *place;
    unsigned depth;
    size_t bytes_left; /* nested code is read again at each level, but only so often */
    bool over_limit;   /* ends the scan */
} scanner;

/* What is known of a command's input, and then of its output. */
typedef struct {
    buffer text;
    bool downloaded;
} flow;

void flow_free(flow *f);

void scanner_report(scanner *s, act_kind kind, const char *name, bytes arguments);
/* Later acts are at `place`, if it lies in the outermost code. */
void scanner_move(scanner *s, const char *place);
/* Goes one level deeper, unless that is too deep. */
bool scanner_enter(scanner *s);
void scanner_leave(scanner *s);
/* Accounts for reading that much text, unless that is too much. */
bool scanner_spend(scanner *s, size_t size);

void scanner_read_code(scanner *s, dialect d, bytes code);
void scanner_read_command(scanner *s, bytes words, flow *io);

void shell_read(scanner *s, bytes code);
void script_read(scanner *s, dialect d, bytes code);
