/* The payload of a control frame: a run of named values, in which a name repeats to make a list.
 * It is binary-safe and needs no library, so the guest stays small. Reading stops at the first
 * malformed field, and what it returns points into the payload. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

void fields_put(buffer *out, const char *name, bytes value);
/* NULL, 0 and false are left out, which is how they read back. */
void fields_put_text(buffer *out, const char *name, const char *value);
void fields_put_number(buffer *out, const char *name, uint64_t value);
void fields_put_list(buffer *out, const char *name, const strlist *values);
void fields_put_error(buffer *out, const error *err);

/* `data` is NULL if there is no such field. */
bytes fields_get(bytes fields, const char *name);
const char *fields_text(bytes fields, const char *name);
uint64_t fields_number(bytes fields, const char *name);
void fields_list(strlist *out, bytes fields, const char *name);
/* Whether reading gets to the end. */
bool fields_are_whole(bytes fields);
/* True unless the fields hold an error, which is then copied to `err`. */
bool fields_check(bytes fields, error *err);
