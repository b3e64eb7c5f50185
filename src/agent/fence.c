#include "agent/fence.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

typedef struct {
    size_t indent, length; /* `length` is 0 where the line is no fence */
    char mark;
    bytes language;
} fence;

static fence fence_at(const char *line)
{
    fence f = {.indent = strspn(line, " \t")};
    f.mark = line[f.indent];
    size_t length = strspn(line + f.indent, f.mark == '~' ? "~" : "`");
    const char *info = line + f.indent + length;
    info += strspn(info, " \t");
    f.language = (bytes){info, strcspn(info, " \t\r\n")};
    bool is_inline_code = info[strcspn(info, "`\n")] == '`';
    f.length = length >= 3 && !is_inline_code ? length : 0;
    return f;
}

static bool closes(fence f, fence opening)
{
    return f.mark == opening.mark && f.length >= opening.length && f.language.size == 0 &&
           f.indent < opening.indent + 4;
}

/* Without the indentation of its fence, as in an item of a list, and without a CR. */
static void add_line(buffer *code, const char *line, size_t indent)
{
    size_t spaces = strspn(line, " \t");
    line += MIN(spaces, indent);
    size_t size = strcspn(line, "\n");
    buffer_append(code, line, size - (size > 0 && line[size - 1] == '\r'));
    buffer_append_text(code, "\n");
}

static void add_block(cJSON *blocks, bytes language, const char *code)
{
    autofree char *name = xstrndup(language.data, language.size);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    cJSON *block = cJSON_CreateObject();
    json_set_text(block, "language", name);
    json_set_text(block, "code", code);
    cJSON_AddItemToArray(blocks, block);
}

cJSON *fence_find_all(const char *text)
{
    cJSON *blocks = cJSON_CreateArray();
    scoped(buffer) code = {0};
    fence opening = {0};
    for (const char *line = text; *line; line = strchrnul(line, '\n'), line += *line != '\0') {
        fence f = fence_at(line);
        if (opening.length == 0) {
            opening = f;
        } else if (!closes(f, opening)) {
            add_line(&code, line, opening.indent);
        } else {
            if (opening.language.size > 0)
                add_block(blocks, opening.language, buffer_text(&code));
            buffer_truncate(&code, 0);
            opening.length = 0;
        }
    }
    return blocks;
}
