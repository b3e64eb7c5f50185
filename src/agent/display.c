#include "agent/display.h"

#include <string.h>

#include "base/text.h"
#include "tools/reply.h"

enum { MOST_SHOWN = 2 * KIB };

void display_text(FILE *to, const char *prefix, const char *text)
{
    scoped(buffer) out = {0};
    for (bool starts_line = true; *text;) {
        size_t size = strcspn(text, "\t\n");
        bool is_crlf = size > 0 && text[size - 1] == '\r' && text[size] == '\n';
        autofree char *piece = xstrndup(text, size - is_crlf), *printable = text_printable(piece);
        buffer_printf(&out, "%s%s%.1s", starts_line ? prefix : "", printable, text + size);
        starts_line = text[size] == '\n';
        text += size + (text[size] != '\0');
    }
    bool is_open = out.size > 0 && out.data[out.size - 1] != '\n';
    fprintf(to, "%s%s", buffer_text(&out), is_open ? "\n" : "");
}

static void display_briefly(const char *prefix, const char *text)
{
    autofree char *brief = reply_shorten(text, 0, MOST_SHOWN);
    display_text(stderr, prefix, brief);
}

void display_call(const char *tool, const cJSON *arguments)
{
    const char *source = json_string(arguments, json_get(arguments, "code") ? "code" : "command");
    autofree char *all = source || !arguments ? NULL : json_format(arguments);
    say("%.80s", tool);
    if (source || all)
        display_briefly("  > ", source ? source : all);
}

void display_result(const char *text)
{
    display_briefly("  < ", text);
}
