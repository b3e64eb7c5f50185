/* cJSON, without its traps. A lookup is case-sensitive and accepts a NULL object. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

DEFINE_OWNED(cJSON, cJSON_Delete)

/* Two bytes of JSON can take a hundred once they are parsed, so values are counted too. */
enum { JSON_MOST_DEPTH = 64, JSON_MOST_VALUES = 1000000 };

/* Skips a BOM. Refuses trailing text, duplicate keys, NUL in a string and nesting past
 * JSON_MOST_DEPTH, with ERROR_USAGE. */
cJSON *json_parse(bytes text, error *err);
/* For what a person or a model wrote: it must also be UTF-8, and more values than `most_values` are
 * ERROR_TOO_LARGE. */
cJSON *json_parse_input(bytes text, size_t most_values, error *err);

/* The outermost level of JSON that was refused, with each list and object in it empty; or NULL. */
cJSON *json_parse_outline(bytes text);
/* On one line. The caller frees it. */
char *json_format(const cJSON *value);
/* Writes the value and a newline. False with errno set. */
bool json_write_line(int fd, const cJSON *value);

cJSON *json_get(const cJSON *object, const char *key);
/* NULL unless the member is a string. */
const char *json_string(const cJSON *object, const char *key);
/* `fallback` unless the member is a number. */
double json_number(const cJSON *object, const char *key, double fallback);
/* 0 unless the member is a number from 0 to 2^53. */
uint64_t json_count(const cJSON *object, const char *key);
bool json_is_true(const cJSON *object, const char *key);
/* Appends an array's strings. An absent member adds none; false if it is anything else. */
bool json_strings(strlist *out, const cJSON *object, const char *key);

/* Each replaces a member of the same key. json_set takes over `value`. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* Makes `text` valid UTF-8; NULL is null. */
void json_set_text(cJSON *object, const char *key, const char *text);
/* Takes over `text`, which goes in byte for byte. */
void json_adopt_text(cJSON *object, const char *key, char *text);
void json_set_number(cJSON *object, const char *key, double number);
void json_set_bool(cJSON *object, const char *key, bool value);
/* The strings go in byte for byte. */
void json_set_strings(cJSON *object, const char *key, const strlist *list);
