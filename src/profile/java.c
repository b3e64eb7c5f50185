#include "profile/java.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_NAME = 200 };

static bool starts_with(bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bytes split_off(bytes *rest, size_t size)
{
    bytes front = {rest->data, size < rest->size ? size : rest->size};
    *rest = (bytes){rest->data + front.size, rest->size - front.size};
    return front;
}

static bool skip_comment_or_literal(bytes *rest)
{
    static const struct {
        const char *open, *close;
        bool has_escapes;
    } spans[] = {
        {"//", "\n", false}, {"/*", "*/", false}, {"\"\"\"", "\"\"\"", true},
        {"\"", "\"", true},  {"'", "'", true},
    };
    for (size_t i = 0; i < COUNT(spans); i++) {
        if (!starts_with(*rest, spans[i].open))
            continue;
        split_off(rest, strlen(spans[i].open));
        while (rest->size && !starts_with(*rest, spans[i].close))
            split_off(rest, spans[i].has_escapes && *rest->data == '\\' ? 2 : 1);
        split_off(rest, strlen(spans[i].close));
        return true;
    }
    return false;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '.' || (c & 0x80);
}

/* A dotted name or one character of punctuation; nothing at the end. */
static bytes next_token(bytes *rest)
{
    while (rest->size) {
        if (isspace((unsigned char)*rest->data)) {
            split_off(rest, 1);
        } else if (!skip_comment_or_literal(rest)) {
            size_t size = 0;
            while (size < rest->size && is_name_character(rest->data[size]))
                size++;
            return split_off(rest, size ? size : 1);
        }
    }
    return *rest;
}

static bool is(bytes token, const char *word)
{
    return bytes_equal(token, bytes_of(word));
}

static bool is_name(bytes token)
{
    return is_name_character(*token.data) && *token.data != '.' && token.size <= LONGEST_NAME;
}

static bool declares_type(bytes token)
{
    return is(token, "class") || is(token, "interface") || is(token, "enum") || is(token, "record");
}

java_names java_names_of(bytes source)
{
    bytes rest = text_skip_bom(source), previous = {0};
    bytes package = {0}, current = {0}, public = {0}, runnable = {0};
    bool is_public = false;
    size_t depth = 0;
    for (bytes token; (token = next_token(&rest)).size > 0; previous = token) {
        if (is(token, "{")) {
            depth++;
        } else if (is(token, "}")) {
            depth -= depth > 0;
        } else if (depth == 1 && is(previous, "void") && is(token, "main")) {
            if (!runnable.size || current.data == public.data)
                runnable = current;
        } else if (depth > 0 || !is_name(token)) {
            continue;
        } else if (is(previous, "package")) {
            package = token;
        } else if (declares_type(previous)) {
            current = token;
            if (is_public && !public.size)
            public = token;
        } else if (is(token, "public")) {
            is_public = true;
        }
    }

    bytes file = public.size ? public : runnable.size ? runnable : bytes_of("Main");
    bytes main = runnable.size ? runnable : file;
    return (java_names){
        .file = xstrndup(file.data, file.size),
        .main = xformat("%.*s%s%.*s", (int)package.size, package.size ? package.data : "",
                        package.size ? "." : "", (int)main.size, main.data),
    };
}

void java_names_free(java_names *names)
{
    free(names->file);
    free(names->main);
}
