/* Sizes, durations and counts as people write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

/* A unit is required. `512m`, `512MB`, `512Mi` and `512 MiB` are all 512 * 2^20, as in Docker. */
bool parse_size(uint64_t *bytes_out, const char *text, error *err);
/* `500ms`, `1.5s`, `15m`, `2h`, `7d`; a bare number is seconds. */
bool parse_duration(uint64_t *milliseconds, const char *text, error *err);
/* A decimal number of CPUs, in thousandths. */
bool parse_cpus(uint64_t *millicpus, const char *text, error *err);
/* A whole number that is not negative. */
bool parse_count(uint64_t *count, const char *text, error *err);

/* Each appends the names of the units that its parser takes, in either case. */
void units_of_size(strlist *out);
void units_of_duration(strlist *out);

typedef struct {
    char text[32];
} short_text;

/* For people: "512 MiB", "1.5 GiB", "30s", "15m". The parsers read these. */
short_text format_size(uint64_t size);
short_text format_duration(uint64_t milliseconds);
