#include "rules/lexer.h"

#include <ctype.h>
#include <string.h>

bool token_among(token t, const char *choices)
{
    return (t.kind == TOKEN_NAME || t.kind == TOKEN_SYMBOL) && bytes_among(t.text, choices);
}

bool token_ends_value(token t)
{
    if (t.kind == TOKEN_NAME)
        return !token_among(t, "return typeof case in of if else yield await");
    return t.kind == TOKEN_STRING || t.kind == TOKEN_PATTERN || token_among(t, ") ] } ++ --");
}

static bool is_among(char c, const char *characters)
{
    return c && strchr(characters, c);
}

static inline bool accept(lexer *l, bytes text)
{
    bool found = (size_t)(l->end - l->at) >= text.size && *l->at == *text.data &&
                 memcmp(l->at, text.data, text.size) == 0;
    l->at += found ? text.size : 0;
    return found;
}

#define LITERAL(text) ((bytes){text, sizeof(text) - 1})

static void skip_to(lexer *l, bytes closer)
{
    const char *found = memmem(l->at, (size_t)(l->end - l->at), closer.data, closer.size);
    l->at = found ? found : l->end;
}

static void skip_blanks(lexer *l)
{
    bool is_python = l->dialect == DIALECT_PYTHON;
    while (l->at < l->end) {
        if (*l->at == ' ' || *l->at == '\t' || *l->at == '\r' || *l->at == '\f') {
            l->at++;
        } else if (is_python ? *l->at == '#' : accept(l, LITERAL("//"))) {
            skip_to(l, LITERAL("\n"));
        } else if (!is_python && accept(l, LITERAL("/*"))) {
            skip_to(l, LITERAL("*/"));
            accept(l, LITERAL("*/"));
        } else if (!accept(l, LITERAL("\\\n")) && !accept(l, LITERAL("\\\r\n"))) {
            return;
        }
    }
}

/* A template's field may hold strings and templates of its own. */
static void skip_template_field(lexer *l)
{
    if (!scanner_enter(l->scanner))
        return;
    scoped(lexer) inner = {l->scanner, l->dialect, l->at, l->end, .skipping = true};
    for (size_t open = 1; open > 0;) {
        lexer_advance(&inner);
        open += token_among(inner.token, "{");
        open = inner.token.kind == TOKEN_END ? 0 : open - token_among(inner.token, "}");
    }
    l->at = inner.at;
    scanner_leave(l->scanner);
}

static void skip_format_field(lexer *l, bytes quote)
{
    for (size_t open = 1; open > 0 && l->at < l->end; l->at++) {
        if (quote.size == 1 && *l->at == '\n')
            return;
        if (accept(l, quote)) {
            l->at -= quote.size;
            return;
        }
        open += *l->at == '{';
        open -= *l->at == '}';
    }
}

static void read_field(lexer *l, bytes quote)
{
    const char *start = l->at;
    if (l->dialect == DIALECT_PYTHON)
        skip_format_field(l, quote);
    else
        skip_template_field(l);
    if (!l->skipping)
        scanner_read_code(l->scanner, l->dialect, (bytes){start, (size_t)(l->at - start)});
    buffer_append_text(&l->string, UNKNOWN);
}

/* Only the escapes that change how a command splits are decoded. */
static void read_escape(lexer *l, bool raw)
{
    if (!raw && (accept(l, LITERAL("\n")) || accept(l, LITERAL("\r\n"))))
        return;
    if (l->at == l->end || *l->at == '\0')
        return;
    char c = *l->at++;
    if (raw || !is_among(c, "nt\\'\"`$"))
        buffer_append_text(&l->string, "\\");
    buffer_append(&l->string, raw ? &c : c == 'n' ? "\n" : c == 't' ? "\t" : &c, 1);
}

static bool has_letter(bytes prefix, char letter)
{
    return memchr(prefix.data, letter, prefix.size) ||
           memchr(prefix.data, toupper(letter), prefix.size);
}

/* A string that is left open ends with its line, so one mistake does not hide the rest. */
static void read_string(lexer *l, bytes prefix)
{
    bytes quote = {l->at, 1};
    if (l->dialect == DIALECT_PYTHON && l->end - l->at >= 3 && l->at[1] == *l->at &&
        l->at[2] == *l->at)
        quote.size = 3;
    bool is_template = *quote.data == '`', is_format = has_letter(prefix, 'f');
    bool raw = has_letter(prefix, 'r'), one_line = quote.size == 1 && !is_template;

    buffer_truncate(&l->string, 0);
    l->at += quote.size;
    while (l->at < l->end && !l->scanner->over_limit && !(one_line && *l->at == '\n') &&
           !accept(l, quote)) {
        if (accept(l, LITERAL("\\")))
            read_escape(l, raw);
        else if (is_format && accept(l, LITERAL("{{")))
            buffer_append_text(&l->string, "{");
        else if (is_format ? accept(l, LITERAL("{")) : is_template && accept(l, LITERAL("${")))
            read_field(l, quote);
        else if (*l->at++)
            buffer_append(&l->string, l->at - 1, 1);
    }
}

static void skip_pattern(lexer *l)
{
    bool in_class = false;
    while (l->at < l->end && *l->at != '\n') {
        char c = *l->at++;
        if (c == '/' && !in_class)
            return;
        in_class = c == '[' || (in_class && c != ']');
        l->at += c == '\\' && l->at < l->end;
    }
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static token_kind read_token(lexer *l)
{
    const char *start = l->at;
    bool is_python = l->dialect == DIALECT_PYTHON;
    while (l->at < l->end && is_name_character(*l->at))
        l->at++;

    bytes name = {start, (size_t)(l->at - start)};
    bool at_quote = l->at < l->end && is_among(*l->at, is_python ? "'\"" : "'\"`");
    bool is_prefix = is_python && name.size <= 2 && is_among(*start, "bfruBFRU");
    if (at_quote && (name.size == 0 || is_prefix)) {
        read_string(l, name);
        return TOKEN_STRING;
    }
    if (name.size > 0)
        return TOKEN_NAME;

    char c = *l->at++;
    if (c == '/' && !is_python && !token_ends_value(l->previous)) {
        skip_pattern(l);
        return TOKEN_PATTERN;
    }
    /* So that "==" and "+=" are not taken for "=". */
    while (is_among(c, "=+-<>!") && l->at < l->end && is_among(*l->at, "=+-<>"))
        l->at++;
    return c == '\n' ? TOKEN_NEWLINE : TOKEN_SYMBOL;
}

void lexer_advance(lexer *l)
{
    l->previous = l->token;
    skip_blanks(l);
    const char *start = l->at;
    token_kind kind = l->at == l->end || l->scanner->over_limit ? TOKEN_END : read_token(l);
    l->token = (token){kind, {start, (size_t)(l->at - start)}};
}

bool lexer_accept(lexer *l, const char *choices)
{
    bool found = token_among(l->token, choices);
    if (found)
        lexer_advance(l);
    return found;
}

lexer lexer_start(scanner *s, dialect d, bytes code)
{
    lexer l = {s, d, code.data, code.data + code.size, .token.kind = TOKEN_NEWLINE};
    lexer_advance(&l);
    return l;
}

void lexer_free(lexer *l)
{
    buffer_free(&l->string);
}
