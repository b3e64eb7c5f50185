#include "broker/tarball.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "broker/channel.h"
#include "wire/fields.h"
#include "wire/tree_source.h"

typedef struct archive archive;
typedef struct archive_entry archive_entry;
DEFINE_OWNED(archive, archive_free)
DEFINE_OWNED(archive_entry, archive_entry_free)

uint64_t tarball_most_bytes(uint64_t disk)
{
    return 4 * disk + 256 * MIB;
}

static bool fail_too_large(error *err, uint64_t most)
{
    return fail(err, ERROR_TOO_LARGE, "the files come to more than %s", format_size(most).text);
}

typedef struct {
    const tar_output *out;
    uint64_t size, most;
    bool failed;
    error cause;
} packing;

static la_ssize_t write_block(archive *tar, void *context, const void *data, size_t size)
{
    (void)tar;
    packing *p = context;
    p->size += size;
    if (!p->failed)
        p->failed =
            !(p->size > p->most ? fail_too_large(&p->cause, p->most)
                                : p->out->write(p->out->context, (bytes){data, size}, &p->cause));
    return p->failed ? -1 : (la_ssize_t)size;
}

static bool pack_entry(archive *tar, bytes payload, error *err)
{
    static const unsigned types[] = {[ENTRY_FILE] = AE_IFREG,
                                     [ENTRY_FOLDER] = AE_IFDIR,
                                     [ENTRY_LINK] = AE_IFLNK,
                                     [ENTRY_HARD_LINK] = AE_IFREG};
    tree_entry entry;
    if (!tree_entry_read(&entry, payload, err))
        return false;
    if (!tree_path_is_clean(entry.path) ||
        (entry.type == ENTRY_HARD_LINK && !tree_path_is_clean(entry.target)))
        return fail(err, ERROR_UNSAFE_FILE, "the sandbox sent a path outside " SANDBOX_WORK);

    owned(archive_entry) *header = archive_entry_new();
    archive_entry_copy_pathname(header, entry.path);
    archive_entry_set_mode(header, types[entry.type] | (entry.mode & 0777));
    archive_entry_set_size(header, entry.type == ENTRY_FILE ? (la_int64_t)entry.size : 0);
    archive_entry_set_mtime(header, (time_t)(entry.mtime_ns / 1000000000), 0);
    if (entry.type == ENTRY_LINK)
        archive_entry_copy_symlink(header, entry.target);
    if (entry.type == ENTRY_HARD_LINK)
        archive_entry_copy_hardlink(header, entry.target);
    return archive_write_header(tar, header) >= ARCHIVE_WARN ||
           fail(err, ERROR_IO, "cannot archive %s", entry.path);
}

static bool pack_frames(archive *tar, channel *ch, uint64_t most, error *err)
{
    bool in_file = false;
    uint64_t received = 0;
    for (frame f; channel_await(ch, &f, err);) {
        if (!frame_is_tree(f.type) || in_file != (f.type == FRAME_CONTENT))
            return channel_fail_out_of_turn(&f, err);
        in_file = f.type == FRAME_ENTRY ? fields_number(f.payload, "type") == ENTRY_FILE
                                        : f.payload.size > 0;
        /* What goes past a file's stated size never reaches the archive, whose size is capped too.
         */
        if ((received += f.payload.size) > most)
            return fail_too_large(err, most);

        if (f.type == FRAME_TREE_END)
            return channel_await_end(ch, err) && (archive_write_close(tar) == ARCHIVE_OK ||
                                                  fail(err, ERROR_IO, "cannot end the archive"));
        if (f.type == FRAME_ENTRY && !pack_entry(tar, f.payload, err))
            return false;
        if (f.type == FRAME_CONTENT && archive_write_data(tar, f.payload.data, f.payload.size) < 0)
            return fail(err, ERROR_IO, "cannot write the archive");
    }
    return false;
}

/* GNU's format stores a name as its bytes, where pax would convert it. */
static bool pack(const tar_output *out, sandbox *s, uint64_t most, bool freeze, error *err)
{
    packing p = {.out = out, .most = most};
    owned(archive) *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_set_bytes_per_block(tar, FRAME_CHUNK);
    archive_write_set_bytes_in_last_block(tar, 1);
    archive_write_open(tar, &p, NULL, write_block, NULL);

    scoped(buffer) fields = {0};
    fields_put_number(&fields, "flags", TREE_UNLOCK | TREE_HARD_LINKS);
    fields_put_number(&fields, "freeze", freeze);
    owned(channel) *ch = channel_open(s, FRAME_GET, buffer_bytes(&fields), err);
    bool packed = ch && pack_frames(tar, ch, most, err);
    if (p.failed)
        *err = p.cause;
    /* Freeing the archive would pad and end it, and so make half of one look whole. */
    p.failed = true;
    return packed;
}

bool tarball_pack(const tar_output *out, sandbox *s, uint64_t most, error *err)
{
    return pack(out, s, most, false, err);
}

static bool write_to_draft(void *context, bytes data, error *err)
{
    const file_draft *draft = context;
    return (file_write_sparse(draft->fd, data) && file_end_sparse(draft->fd)) ||
           fail_errno(err, ERROR_IO, "cannot write %s", draft->path);
}

bool tarball_save(const char *path, sandbox *s, uint64_t most, error *err)
{
    scoped(file_draft) draft = {0};
    return file_draft_open(&draft, path, err) &&
           pack(&(tar_output){write_to_draft, &draft}, s, most, true, err) &&
           file_draft_commit(&draft, err);
}

static bool fail_damaged(archive *tar, error *err)
{
    const char *cause = archive_error_string(tar);
    return fail(err, ERROR_USAGE, "not a whole, uncompressed tar file: %s",
                cause ? cause : "it is damaged");
}

/* Without a channel, the content is only read. */
static bool unpack_content(archive *tar, channel *ch, error *err)
{
    autofree char *piece = xreallocarray(NULL, FRAME_CHUNK, 1);
    for (la_ssize_t got = 1; got > 0;) {
        got = archive_read_data(tar, piece, FRAME_CHUNK);
        if (got < 0)
            return fail_damaged(tar, err);
        if (ch && !channel_await_room(ch, err))
            return false;
        if (ch)
            channel_send(ch, FRAME_CONTENT, (bytes){piece, (size_t)got});
    }
    return true;
}

static bool unpack_entry(archive *tar, archive_entry *header, channel *ch, error *err)
{
    const char *name = archive_entry_pathname(header), *first = archive_entry_hardlink(header);
    unsigned type = archive_entry_filetype(header);
    autofree char *path = tree_path_tidy(name ? name : "/"),
                  *first_path = first ? tree_path_tidy(first) : NULL;
    if (!*path || !(first || type == AE_IFREG || type == AE_IFDIR || type == AE_IFLNK))
        return true;
    tree_entry entry = {
        .type = first              ? ENTRY_HARD_LINK
                : type == AE_IFDIR ? ENTRY_FOLDER
                : type == AE_IFLNK ? ENTRY_LINK
                                   : ENTRY_FILE,
        .path = path,
        .target = first ? first_path : archive_entry_symlink(header),
        .mode = archive_entry_perm(header) & 0777,
        .mtime_ns = (uint64_t)MAX(archive_entry_mtime(header), 0) * 1000000000 + 1,
    };
    if (!tree_path_is_clean(path) || (first && !tree_path_is_clean(first_path)) ||
        strlen(path) >= PATH_MAX || bytes_of(entry.target).size >= PATH_MAX)
        return fail(err, ERROR_UNSAFE_FILE, "the archive's entry %.200s does not lie within it",
                    path);
    if (entry.type == ENTRY_LINK && bytes_of(entry.target).size == 0)
        return fail(err, ERROR_USAGE, "the archive's link %.200s has no target", path);

    if (ch) {
        scoped(buffer) fields = {0};
        tree_entry_write(&fields, &entry);
        if (!channel_await_room(ch, err))
            return false;
        channel_send(ch, FRAME_ENTRY, buffer_bytes(&fields));
    }
    return entry.type != ENTRY_FILE || unpack_content(tar, ch, err);
}

static bool read_archive(int fd, channel *ch, uint64_t most, error *err)
{
    owned(archive) *tar = archive_read_new();
    archive_read_support_format_tar(tar);
    if (lseek(fd, 0, SEEK_SET) < 0 || archive_read_open_fd(tar, fd, FRAME_CHUNK) != ARCHIVE_OK)
        return fail_damaged(tar, err);

    for (uint64_t size = 0;;) {
        archive_entry *header;
        int status = archive_read_next_header(tar, &header);
        /* libarchive also takes the end of the file for the end of the archive. */
        if (status == ARCHIVE_EOF)
            return archive_filter_bytes(tar, 0) > archive_read_header_position(tar) ||
                   fail(err, ERROR_USAGE, "not a whole tar file: it has been cut short");
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return fail_damaged(tar, err);
        size += 512 + (uint64_t)MAX(archive_entry_size(header), 0);
        if (size > most)
            return fail_too_large(err, most);
        if (!unpack_entry(tar, header, ch, err))
            return false;
    }
}

bool tarball_check(int fd, uint64_t most, error *err)
{
    return read_archive(fd, NULL, most, err);
}

bool tarball_unpack(sandbox *s, int fd, error *err)
{
    owned(channel) *ch = channel_open(s, FRAME_PUT, (bytes){0}, err);
    if (!ch || !read_archive(fd, ch, INT64_MAX, err))
        return false;
    channel_send(ch, FRAME_TREE_END, (bytes){0});
    return channel_await_end(ch, err);
}
