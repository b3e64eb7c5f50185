#include "base/session_paths.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/file.h"

char *session_folder(const char *state_folder, const char *principal, const char *name)
{
    buffer path = {0};
    buffer_printf(&path, "%s/sessions", state_folder);
    if (principal)
        buffer_printf(&path, "/%.32s", sha256_of(bytes_of(principal)).hex);
    if (name)
        buffer_printf(&path, "/%.32s", sha256_of(bytes_of(name)).hex);
    return buffer_take_text(&path);
}

static void list_beneath(strlist *out, const char *folder, unsigned levels)
{
    scoped(strlist) names = {0};
    folder_list(&names, AT_FDCWD, folder);
    strlist_each (name, &names) {
        autofree char *path = path_join(folder, name);
        if (levels > 1)
            list_beneath(out, path, levels - 1);
        else
            strlist_adopt(out, take(path));
    }
}

void session_folders(strlist *out, const char *state_folder, const char *principal)
{
    autofree char *root = session_folder(state_folder, principal, NULL);
    list_beneath(out, root, principal ? 1 : 2);
}

char *conversation_path(const char *state_folder, const char *session)
{
    return xformat("%s/conversations/%s.json", state_folder, sha256_of(bytes_of(session)).hex);
}
