#include "packages/metadata.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define OPENING "# /// script\n"
#define MOST_BLOCK (64 * KIB)

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

/* The block's TOML. A block that is never closed is only a comment. */
static void read_block(buffer *toml, const char *code)
{
    const char *found = text_starts_with(code, OPENING) ? code : strstr(code, "\n" OPENING);
    size_t closed_at = 0;
    for (const char *line = found ? next_line(found + 1) : "";
         text_starts_with(line, "# ") || text_starts_with(line, "#\n"); line = next_line(line)) {
        size_t size = strcspn(line, "\n");
        if (bytes_equal((bytes){line, size}, bytes_of("# ///")))
            closed_at = toml->size;
        buffer_append(toml, line + 1, size - 1);
        buffer_append_text(toml, "\n");
    }
    buffer_truncate(toml, closed_at);
}

/* What follows `dependencies =` ahead of the first table, or NULL. */
static const char *find_value(const char *toml)
{
    static const char key[] = "dependencies";
    for (const char *at = toml; *(at += strspn(at, " \t")) && *at != '['; at = next_line(at)) {
        const char *after = text_starts_with(at, key) ? at + strlen(key) : "";
        after += strspn(after, " \t");
        if (*after == '=')
            return after + 1;
    }
    return NULL;
}

static const char *skip_filler(const char *at)
{
    while (*(at += strspn(at, " \t\n,")) == '#')
        at = next_line(at);
    return at;
}

/* Returns what follows the string, or NULL. */
static const char *read_string(strlist *out, const char *at)
{
    char quote = *at++;
    scoped(buffer) text = {0};
    for (; *at != quote; at++) {
        at += quote == '"' && *at == '\\';
        if (!*at || *at == '\n')
            return NULL;
        buffer_append(&text, at, 1);
    }
    strlist_add(out, buffer_text(&text));
    return at + 1;
}

bool metadata_dependencies(strlist *out, const char *code, error *err)
{
    scoped(buffer) toml = {0};
    read_block(&toml, code);
    if (toml.size > MOST_BLOCK)
        return fail(err, ERROR_TOO_LARGE, "it is larger than %s", format_size(MOST_BLOCK).text);
    const char *at = find_value(buffer_text(&toml));
    if (!at)
        return true;

    at = skip_filler(at);
    at = *at == '[' ? at + 1 : NULL;
    while (at && *(at = skip_filler(at)) != ']')
        at = *at == '"' || *at == '\'' ? read_string(out, at) : NULL;
    return at || fail(err, ERROR_PACKAGES, "`dependencies` is not a list of strings");
}
