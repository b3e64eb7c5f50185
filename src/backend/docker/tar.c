#include "backend/docker/tar.h"

#include <archive.h>
#include <archive_entry.h>

static la_ssize_t append(struct archive *archive, void *out, const void *data, size_t size)
{
    (void)archive;
    buffer_append(out, data, size);
    return (la_ssize_t)size;
}

void tar_pack(buffer *out, const tar_file *files, size_t count)
{
    struct archive *archive = archive_write_new();
    archive_write_set_format_pax_restricted(archive);
    archive_write_open(archive, out, NULL, append, NULL);
    for (const tar_file *file = files; file < files + count; file++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, file->name);
        archive_entry_set_mode(entry, AE_IFREG | file->mode);
        archive_entry_set_size(entry, (la_int64_t)file->content.size);
        archive_write_header(archive, entry);
        archive_write_data(archive, file->content.data, file->content.size);
        archive_entry_free(entry);
    }
    archive_write_free(archive);
}
