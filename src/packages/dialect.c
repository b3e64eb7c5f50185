#include "packages/dialect.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"

bool config_lines(strlist *out, const char *path, error *err)
{
    scoped(buffer) content = {0};
    if (access(path, R_OK) < 0)
        return true;
    if (!file_read(&content, path, MIB, err))
        return false;
    for (const char *line = text_skip_bom(bytes_of(buffer_text(&content))).data; *line;) {
        size_t size = strcspn(line, "\r\n");
        strlist_adopt(out, xstrndup(line, size));
        line += size + strspn(line + size, "\r\n");
    }
    return true;
}

char *config_trim(const char *text, size_t size)
{
    for (; size > 0 && isspace((unsigned char)*text); size--)
        text++;
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    return xstrndup(text, size);
}

char *config_expand_home(const char *path, const strlist *variables)
{
    if (!text_starts_with(path, "~/"))
        return xstrdup(path);
    const char *given = strlist_get(variables, "HOME");
    autofree char *home = given ? xstrdup(given) : paths_home();
    return path_join(home, path + 2);
}
