#include "skill/verbatim.h"

#include <ctype.h>
#include <string.h>

#include "base/json_syntax.h"
#include "base/text.h"

typedef struct {
    const char *at, *end;
} cursor;

static bool skip_one_of(cursor *c, const char *characters)
{
    bool found = c->at < c->end && strchr(characters, *c->at);
    c->at += found;
    return found;
}

static bool skip_digits(cursor *c)
{
    const char *start = c->at;
    while (c->at < c->end && isdigit((unsigned char)*c->at))
        c->at++;
    return c->at > start;
}

static bool skip_number(cursor *c)
{
    skip_one_of(c, "-");
    if (!skip_one_of(c, "0") && !skip_digits(c))
        return false;
    if (skip_one_of(c, ".") && !skip_digits(c))
        return false;
    if (!skip_one_of(c, "eE"))
        return !skip_digits(c);
    skip_one_of(c, "+-");
    return skip_digits(c);
}

/* From the opening quote to the closing one. False at a control character. */
static bool skip_string(cursor *c)
{
    bytes rest = {c->at, (size_t)(c->end - c->at)};
    const char *closing = c->at + json_syntax_string_end(rest, 1);
    while (c->at < closing && (unsigned char)*c->at >= ' ') {
        c->at++;
        c->at += text_span_ascii((bytes){c->at, (size_t)(closing - c->at)}, ' ');
    }
    return c->at == closing;
}

/* Stops at a number or at the end. False at a control character that cJSON has let through. */
static bool seek_number(cursor *c)
{
    for (; c->at < c->end; c->at++) {
        unsigned char next = (unsigned char)*c->at;
        if (next == '-' || isdigit(next))
            return true;
        if (next == '"' ? !skip_string(c) : next < ' ' && !strchr("\t\r\n", next))
            return false;
    }
    return true;
}

/* A walk of the tree meets the numbers in the order of the text. */
static bool keep_numbers(cJSON *value, cursor *c)
{
    for (cJSON *child = value->child; child; child = child->next)
        if (!keep_numbers(child, c))
            return false;
    if (!cJSON_IsNumber(value))
        return true;

    if (!seek_number(c))
        return false;
    const char *start = c->at;
    if (!skip_number(c))
        return false;
    value->type = cJSON_Raw;
    value->valuestring = xstrndup(start, (size_t)(c->at - start));
    return true;
}

cJSON *verbatim_parse(bytes text, error *err)
{
    owned(cJSON) *value = json_parse_input(text, JSON_MOST_VALUES, err);
    if (!value)
        return NULL;
    cursor c = {text.data, text.data + text.size};
    if (keep_numbers(value, &c) && seek_number(&c))
        return take(value);
    fail(err, ERROR_USAGE, "not valid JSON at byte %td", c.at - text.data + 1);
    return NULL;
}

bool verbatim_is_number(const cJSON *value)
{
    return cJSON_IsNumber(value) || cJSON_IsRaw(value);
}
