#include "base/json_syntax.h"

#include <string.h>
#include <sys/param.h>

#include "base/json.h"

typedef struct {
    bytes text;
    size_t at;
    int depth;
    bool in_string;
} walk;

static bool comes(const walk *w, const char *word)
{
    size_t size = strlen(word);
    return w->text.size - w->at >= size && memcmp(w->text.data + w->at, word, size) == 0;
}

/* Over one byte, or over an escape's two. */
static void step(walk *w)
{
    char c = w->text.data[w->at++];
    if (c == '"')
        w->in_string = !w->in_string;
    else if (w->in_string)
        w->at += c == '\\';
    else
        w->depth += (c == '[' || c == '{') - (c == ']' || c == '}');
}

static bool is_escaped(bytes text, size_t at)
{
    size_t start = at;
    while (start > 0 && text.data[start - 1] == '\\')
        start--;
    return (at - start) % 2 == 1;
}

/* Where `word` next stands with no backslash in force before it, or else the end. */
static size_t find_unescaped(bytes text, size_t at, const char *word)
{
    for (const char *found; (found = memchr(text.data + at, *word, text.size - at)); at++) {
        at = (size_t)(found - text.data);
        if (comes(&(walk){.text = text, .at = at}, word) && !is_escaped(text, at))
            return at;
    }
    return text.size;
}

size_t json_syntax_string_end(bytes text, size_t at)
{
    return find_unescaped(text, at, "\"");
}

bool json_syntax_check(bytes text, size_t most_values, error *err)
{
    if (text.size == 0)
        return true;
    bytes before_raw_nul = {text.data, strnlen(text.data, text.size)};
    size_t nul = find_unescaped(before_raw_nul, 0, "\\u0000");
    if (nul < text.size)
        return fail(err, ERROR_USAGE, "the JSON holds a NUL character at byte %zu", nul + 1);

    size_t values = 0;
    for (walk w = {.text = text}; w.at < text.size;) {
        char c = text.data[w.at];
        if ((c == ',' || c == '[' || c == '{') && ++values > most_values)
            return fail(err, ERROR_TOO_LARGE, "the JSON has more than %zu values", most_values);
        step(&w);
        if (w.in_string)
            w.at = json_syntax_string_end(text, w.at);
        if (w.depth > JSON_MOST_DEPTH)
            return fail(err, ERROR_USAGE, "the JSON nests deeper than %d levels", JSON_MOST_DEPTH);
    }
    return true;
}

void json_syntax_outline(buffer *out, bytes text, size_t most)
{
    for (walk w = {.text = text}; w.at < text.size && out->size < most;) {
        walk before = w;
        step(&w);
        if (MIN(before.depth, w.depth) <= 1)
            buffer_append(out, text.data + before.at, MIN(w.at, text.size) - before.at);
    }
}

static bool is_spare_comma(walk w)
{
    if (!comes(&w, ","))
        return false;
    while (++w.at < w.text.size && strchr(" \t\r\n", w.text.data[w.at]))
        continue;
    return w.at == w.text.size || comes(&w, "}") || comes(&w, "]");
}

/* What an editor, a chat or another language's notation has left where the walk stands. */
static const char *find_stray(const walk *w)
{
    static const struct {
        const char *marks[4], *remedy;
    } strays[] = {
        {{"```"}, "remove the Markdown fence"},
        {{"//", "/*", "#"}, "remove the comment"},
        {{"'", "\u2018", "\u201c"}, "put text in plain double quotes"},
        {{"\u00a0"}, "replace the no-break space with a plain one"},
        {{"True", "False", "None"}, "write true, false and null"},
        {{"NaN", "Infinity"}, "a number must be finite"},
        {{"\r{"}, "end lines in LF or CRLF, not in CR alone"},
    };
    for (size_t i = 0; i < COUNT(strays); i++)
        for (const char *const *mark = strays[i].marks; *mark; mark++)
            if (comes(w, *mark))
                return strays[i].remedy;
    return is_spare_comma(*w) ? "remove the last comma" : NULL;
}

static const char *find_bad_escape(const walk *w)
{
    bool is_bad = comes(w, "\\") && w->at + 1 < w->text.size &&
                  !strchr("\"\\/bfnrtu", w->text.data[w->at + 1]);
    return is_bad ? "write a backslash twice" : NULL;
}

bool json_syntax_explain(bytes text, size_t at, error *err)
{
    walk w = {.text = text};
    for (; w.at <= at && w.at < text.size; step(&w)) {
        const char *remedy = w.in_string ? find_bad_escape(&w) : find_stray(&w);
        if (remedy)
            return fail(err, ERROR_USAGE, "not valid JSON at byte %zu: %s", w.at + 1, remedy);
    }
    while (w.at < text.size)
        step(&w);
    return fail(err, ERROR_USAGE, "not valid JSON at byte %zu%s", at + 1,
                w.in_string || w.depth > 0 ? ": a quote or a bracket is never closed" : "");
}
