#include "wire/tree.h"

#include <string.h>

#include "base/text.h"
#include "wire/fields.h"

void tree_entry_write(buffer *fields, const tree_entry *entry)
{
    fields_put_text(fields, "path", entry->path);
    fields_put_number(fields, "type", entry->type);
    fields_put_text(fields, "target", entry->target);
    fields_put_number(fields, "mode", entry->mode);
    fields_put_number(fields, "size", entry->size);
    fields_put_number(fields, "mtime", entry->mtime_ns);
}

void tree_entry_put(buffer *out, uint32_t channel, const tree_entry *entry)
{
    scoped(buffer) fields = {0};
    tree_entry_write(&fields, entry);
    frame_put(out, FRAME_ENTRY, channel, buffer_bytes(&fields));
}

bool tree_entry_read(tree_entry *out, bytes payload, error *err)
{
    uint64_t type = fields_number(payload, "type"), mode = fields_number(payload, "mode");
    *out = (tree_entry){
        .type = (entry_type)(type & 3),
        .path = fields_text(payload, "path"),
        .target = fields_text(payload, "target"),
        .mode = mode == ENTRY_USUAL_MODE ? ENTRY_USUAL_MODE : (mode_t)(mode & 0777),
        .size = fields_number(payload, "size"),
        .mtime_ns = fields_number(payload, "mtime"),
    };
    bool valid = type <= ENTRY_HARD_LINK && out->path && *out->path && out->size <= INT64_MAX &&
                 (type < ENTRY_LINK || out->target);
    return valid || fail(err, ERROR_PROTOCOL, "malformed file entry");
}

char *tree_path_tidy(const char *path)
{
    while (text_starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    size_t size = text_equal(path, ".") ? 0 : strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return xstrndup(path, size);
}

bool tree_path_is_clean(const char *path)
{
    for (;; path++) {
        size_t size = strcspn(path, "/");
        if (size <= 2 && strspn(path, ".") >= size)
            return false;
        path += size;
        if (!*path)
            return true;
    }
}
