/* What the libFuzzer targets share; see "Fuzzing" in docs/development.md. */
#pragma once

#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

/* Each target defines this. `input` ends where its allocation does, with no NUL after it. */
void fuzz(bytes input);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Starts the definition of a function that the product calls in place of `name`. */
#define STAND_IN(type, name, ...)   \
    __typeof__(name) __wrap_##name; \
    type __wrap_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

/* Takes what comes before the next "\n====\n", or else everything, off the front of `rest`. */
bytes fuzz_part(bytes *rest);

/* An empty folder for each input. */
const char *fuzz_folder(void);
/* Writes a file there, and makes the folders on its path. */
void fuzz_write(const char *name, bytes content);
/* A descriptor from which `content` can be read. The caller closes it. */
int fuzz_open(bytes content);

/* Whether `value` prints as UTF-8 JSON that ctrun itself would read. */
bool fuzz_is_printable(const cJSON *value);
/* Whether both print the same. */
bool fuzz_is_same(const cJSON *a, const cJSON *b);
