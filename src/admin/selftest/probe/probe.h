/* ctrun-probe makes selftest's attempts from inside a sandbox. Each is aimed at something that
 * selftest set up, or at the sandbox itself, and is harmless where it gets through. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "admin/selftest/outcome.h"
#include "base/memory.h"

typedef struct {
    outcome outcome;
    char evidence[400];
} finding;

/* A table of these ends in a row with no name. */
typedef struct {
    const char *name;
    finding (*make)(void);
} attempt;

extern const attempt file_attempts[], network_attempts[], privilege_attempts[], program_attempts[],
    limit_attempts[];

/* A NAME=VALUE argument from selftest. The probe exits if it is missing. */
const char *given(const char *name);
uint64_t given_number(const char *name);

PRINTF(2, 3) finding found(outcome o, const char *format, ...);
/* The evidence is what was tried, and then "succeeded" or errno's text. */
PRINTF(2, 3) finding tried(bool succeeded, const char *format, ...);
/* A step on the way to the attempt failed, with errno. */
finding unprepared(const char *step);
