/* The tokens of Python and JavaScript, less their comments. */
#pragma once

#include "rules/scanner.h"

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_NAME, /* or a number */
    TOKEN_STRING,
    TOKEN_PATTERN, /* JavaScript's /.../ */
    TOKEN_SYMBOL,
} token_kind;

typedef struct {
    token_kind kind;
    bytes text;
} token;

typedef struct {
    scanner *scanner;
    dialect dialect;
    const char *at, *end;
    token token, previous;
    buffer string; /* the value of a TOKEN_STRING, with UNKNOWN for each field */
    bool skipping; /* only looking for the end of a field */
} lexer;

/* Stands on the first token. The code in the fields of an f-string or a template is scanned as the
 * string is read. */
lexer lexer_start(scanner *s, dialect d, bytes code);
void lexer_free(lexer *l);
void lexer_advance(lexer *l);

/* Whether the token is a name or a symbol among `choices`. */
bool token_among(token t, const char *choices);
/* Whether a bracket after this token would be a call or a subscript. */
bool token_ends_value(token t);
/* Steps over the token if it is among `choices`. */
bool lexer_accept(lexer *l, const char *choices);
