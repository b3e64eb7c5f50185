/* Text that comes from users, and keeping it text wherever it is written.
 * A result of type `char *` is the caller's to free. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bytes text_skip_bom(bytes text);
/* Refuses what starts as gzip or UTF-16 does, which no reader of text could say a useful word
 * about. */
bool text_check_signature(bytes text, const char *name, error *err);
char *text_replace(const char *text, const char *from, const char *to);

/* How many bytes at the start of `data` are ASCII, from `least` up. */
size_t text_span_ascii(bytes data, char least);
/* Whether `data` is valid UTF-8 with no NUL. */
bool text_is_plain(bytes data);
/* `data` with U+FFFD in place of each byte that keeps it from being plain. */
char *text_make_plain(bytes data);
/* `text` for a terminal or a log: controls, direction overrides and stray bytes become \xNN. */
char *text_printable(const char *text);
/* `words` as one command line for a POSIX shell. */
char *text_shell_join(const strlist *words);

/* FNV-1a: for naming things, not for trusting them. */
uint64_t text_hash(bytes data);
