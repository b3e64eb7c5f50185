/* Wire frames from each kind of sender, and a sandbox's file tree as it lands on the host. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/fields.h"
#include "wire/tree_sink.h"

static void check_entry(bytes payload)
{
    error err;
    tree_entry entry, again;
    if (!tree_entry_read(&entry, payload, &err))
        return;
    scoped(buffer) fields = {0};
    tree_entry_write(&fields, &entry);
    require(tree_entry_read(&again, buffer_bytes(&fields), &err));
    require(again.type == entry.type && again.mode == entry.mode && again.size == entry.size);
    require(text_equal(again.path, entry.path) && text_equal(again.target, entry.target));
    require(!(entry.mode & (S_ISUID | S_ISGID)));
}

/* A copy of the exact size shows a read past the payload, which the stream's buffer would hide. */
static void check_fields(bytes payload)
{
    if (payload.size == 0)
        return;
    autofree char *copy = memcpy(xcalloc(payload.size, 1), payload.data, payload.size);
    bytes fields = {copy, payload.size};
    error err;
    scoped(strlist) paths = {0};
    fields_list(&paths, fields, "path");
    require(text_equal(fields_text(fields, "path"), paths.count ? paths.items[0] : NULL));
    require(fields_check(fields, &err) == !fields_text(fields, "error"));
    check_entry(fields);
}

/* However the stream is cut, the frames that are taken spell its beginning. */
static size_t take_all(bytes input, frame_sender sender, size_t step)
{
    scoped(buffer) in = {0}, again = {0};
    frame_status status = FRAME_INCOMPLETE;
    for (size_t at = 0; at < input.size && status != FRAME_INVALID; at += step) {
        buffer_append(&in, input.data + at, MIN(step, input.size - at));
        error err;
        for (frame f; (status = frame_take(&f, &in, sender, &err)) == FRAME_TAKEN;) {
            check_fields(f.payload);
            frame_put(&again, f.type, f.channel, f.payload);
        }
    }
    require(again.size <= input.size);
    require(bytes_equal(buffer_bytes(&again), (bytes){input.data, again.size}));
    return again.size;
}

static void unpack(bytes input, const char *folder, const char *only)
{
    scoped(buffer) in = {0};
    buffer_append(&in, input.data, input.size);
    owned(tree_sink) *sink = tree_sink_new_guarded(folder, only);
    error err;
    for (frame f; frame_take(&f, &in, FROM_GUEST, &err) == FRAME_TAKEN && frame_is_tree(f.type);)
        if (!tree_sink_feed(sink, &f, &err) || f.type == FRAME_TREE_END)
            return;
}

static int check_landed(const char *path, const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    const char *name = path_beneath(path, fuzz_folder());
    if (!*name || text_equal(name, "out/link") || text_equal(name, "out/.git"))
        return 0;
    if (text_equal(name, "canary") || text_equal(name, "out/.git/config")) {
        require(S_ISREG(status->st_mode) && status->st_size == 0 && status->st_nlink == 1);
        require((status->st_mode & 07777) == 0600);
        return 0;
    }
    require(path_beneath(name, "out") && !strcasestr(name, "/.git/"));
    require(!(status->st_mode & (S_ISUID | S_ISGID)));
    char target[PATH_MAX] = "";
    require(readlink(path, target, sizeof target - 1) < 0 || tree_path_is_clean(target));
    return 0;
}

void fuzz(bytes input)
{
    for (frame_sender sender = FROM_CLIENT; sender <= FROM_GUEST; sender *= 2)
        require(take_all(input, sender, 7) == take_all(input, sender, input.size));

    fuzz_write("canary", (bytes){0});
    fuzz_write("out/.git/config", (bytes){0});
    fuzz_write("out/old", bytes_of("old"));
    autofree char *out = path_join(fuzz_folder(), "out"), *link = path_join(out, "link");
    require(symlink("..", link) == 0);
    unpack(input, out, input.size % 4 ? NULL : "a");
    nftw(fuzz_folder(), check_landed, 16, FTW_PHYS);
}
