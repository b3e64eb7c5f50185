/* read_file, write_file and list_files. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/result.h"
#include "base/text.h"
#include "client/copy.h"
#include "tools/reply.h"
#include "tools/tools.h"

#define MOST_READ (16 * MIB)

/* Any of these tools may be the first call of its session. */
static cJSON *make_request(const tool_call *call, const char *op, error *err)
{
    cJSON *request = offer_request(call->offer, op, call->arguments, err);
    const char *path = json_string(call->arguments, "path");
    if (request) {
        json_set_text(request, "path", path && *path ? path : ".");
        json_set_bool(request, "create", true);
    }
    return request;
}

/* NULL if it failed. */
static cJSON *perform(const tool_call *call, cJSON *request, tree_source *inputs,
                      tree_sink *outputs, error *err)
{
    client_call transfer = call->hooks;
    transfer.request = request;
    transfer.inputs = inputs;
    transfer.outputs = outputs;
    owned(cJSON) *result = client_perform(call->client, &transfer);
    return result_check(result, err) ? take(result) : NULL;
}

/* The spool cannot grow, so a file of any size costs no more memory than that. */
static bool fetch(buffer *out, const tool_call *call, error *err)
{
    owned(cJSON) *request = make_request(call, "get", err);
    if (!request)
        return false;
    json_set_text(request, "as", "file");
    json_set_bool(request, "file_only", true);
    autoclose int spool = memfd_create("read_file", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (spool < 0 || ftruncate(spool, MOST_READ + 2 * FRAME_CHUNK) < 0 ||
        fcntl(spool, F_ADD_SEALS, F_SEAL_GROW) < 0)
        return fail_errno(err, ERROR_IO, "cannot hold the file");

    owned(tree_sink) *sink = tree_sink_new_stream(spool);
    owned(cJSON) *result = perform(call, request, NULL, sink, err);
    off_t size = lseek(spool, 0, SEEK_CUR);
    if (size > (off_t)MOST_READ)
        return fail(err, ERROR_TOO_LARGE,
                    "the file is larger than %s; use run_command with head, tail or grep",
                    format_size(MOST_READ).text);
    return result &&
           ((ftruncate(spool, size) == 0 && lseek(spool, 0, SEEK_SET) == 0) ||
            fail_errno(err, ERROR_IO, "cannot hold the file")) &&
           file_read_fd(out, spool, "the file", MOST_READ, err);
}

static cJSON *reply_with_page(bytes file, const char *encoding, const char *content, size_t end,
                              const char *remark)
{
    cJSON *page = cJSON_CreateObject();
    json_set_number(page, "size", (double)file.size);
    json_set_text(page, "encoding", encoding);
    json_set_text(page, "content", content);
    json_set(page, "next_offset",
             end < file.size ? cJSON_CreateNumber((double)end) : cJSON_CreateNull());

    scoped(buffer) text = {0};
    buffer_printf(&text, "%s%s", remark, content);
    if (end < file.size)
        buffer_printf(&text, "\n[%zu more bytes; go on with offset %zu]", file.size - end, end);
    return reply_new(buffer_text(&text), page);
}

/* NULL unless the file is an image that a model can be shown. */
static cJSON *reply_with_image(bytes file)
{
    if (file.size > REPLY_MOST_IMAGE_BYTES / 4 * 3)
        return NULL;
    autofree char *encoded = base64_encode(file);
    owned(cJSON) *reply = reply_with_page(file, "image", "", file.size, "[an image]");
    return reply_add_image(reply, encoded) ? take(reply) : NULL;
}

static cJSON *reply_with_data(bytes file, size_t start)
{
    size_t end = MIN(file.size, start + REPLY_MOST_TEXT / 4 * 3);
    autofree char *encoded = base64_encode((bytes){file.data + start, end - start});
    return reply_with_page(file, "base64", encoded, end, "[not UTF-8 text, so in base64]\n");
}

static cJSON *reply_with_text(bytes file, size_t offset)
{
    size_t start = reply_character_start(file.data, offset);
    size_t end = reply_character_start(file.data, MIN(file.size, start + REPLY_MOST_TEXT));
    autofree char *text = xstrndup(file.data + start, end - start);
    return reply_with_page(file, "text", text, end, *text ? "" : "[nothing to read]");
}

cJSON *tool_read_file(const tool_call *call, error *err)
{
    scoped(buffer) content = {0};
    if (!fetch(&content, call, err))
        return NULL;
    bytes file = {buffer_text(&content), content.size};
    const cJSON *given = json_get(call->arguments, "offset");
    size_t offset = given ? (size_t)MIN(given->valuedouble, (double)file.size) : 0;
    if (text_is_plain(file))
        return reply_with_text(file, offset);
    cJSON *image = reply_with_image(file);
    return image ? image : reply_with_data(file, offset);
}

static bool store(size_t *size, const tool_call *call, const char *path, error *err)
{
    const char *content = json_string(call->arguments, "content");
    bool encoded = json_is_true(call->arguments, "base64");
    scoped(buffer) decoded = {0};
    if (encoded && !base64_decode(&decoded, content))
        return fail(err, ERROR_USAGE, "the content is not padded base64");
    bytes data = encoded ? buffer_bytes(&decoded) : bytes_of(content);
    *size = data.size;

    owned(tree_source) *source = tree_source_new();
    tree_source_add_bytes(source, path, data, ENTRY_USUAL_MODE);
    owned(cJSON) *request = make_request(call, "put", err);
    owned(cJSON) *result = request ? perform(call, request, source, NULL, err) : NULL;
    return result != NULL;
}

/* What a run writes reaches --out with its result; a file that was put has to be fetched. */
static bool copy_out(strlist *notes, const tool_call *call, const char *path, error *err)
{
    const char *out = call->offer->terms->out;
    if (!out || *path == '/')
        return true;
    owned(cJSON) *request = make_request(call, "get", err);
    json_set_text(request, "as", path);
    json_set_bool(request, "file_only", true);
    owned(tree_sink) *sink = tree_sink_new_guarded(out, path);
    owned(cJSON) *result = perform(call, request, NULL, sink, err);
    if (!result)
        return fail_context(err, "the file was written, but not copied to the user");
    tool_note_refusals(result, sink);
    return json_strings(notes, result, "notices");
}

cJSON *tool_write_file(const tool_call *call, error *err)
{
    const char *path = copy_file_name(json_string(call->arguments, "path"), err);
    scoped(strlist) notes = {0};
    size_t size = 0;
    if (!path || !store(&size, call, path, err) || !copy_out(&notes, call, path, err))
        return NULL;

    cJSON *summary = cJSON_CreateObject();
    json_set_number(summary, "size", (double)size);
    json_set_strings(summary, "notes", &notes);
    scoped(buffer) text = {0};
    buffer_printf(&text, "wrote %zu bytes to %s", size, path);
    strlist_each (note, &notes)
        buffer_printf(&text, "\n[%s]", note);
    return reply_new(buffer_text(&text), summary);
}

static void put_entry(buffer *text, const cJSON *entry)
{
    autofree char *path = text_printable(json_string(entry, "path"));
    const char *type = json_string(entry, "type");
    if (text_equal(type, "file"))
        buffer_printf(text, "%s (%s)\n", path, format_size(json_count(entry, "size")).text);
    else
        buffer_printf(text, "%s%s\n", path, text_equal(type, "folder") ? "/" : " (link)");
}

cJSON *tool_list_files(const tool_call *call, error *err)
{
    /* What an entry takes in the structured result, besides its path. */
    enum { ENTRY_OVERHEAD = 32 };
    owned(cJSON) *request = make_request(call, "list", err);
    if (!request)
        return NULL;
    json_set_bool(request, "recursive", json_is_true(call->arguments, "recursive"));
    owned(cJSON) *result = perform(call, request, NULL, NULL, err);
    if (!result)
        return NULL;

    cJSON *summary = cJSON_CreateObject(), *listed = cJSON_AddArrayToObject(summary, "entries");
    cJSON *entries = json_get(result, "entries");
    scoped(buffer) text = {0};
    for (size_t count = 0; entries->child && text.size + count * ENTRY_OVERHEAD < REPLY_MOST_TEXT;
         count++) {
        cJSON *entry = cJSON_DetachItemFromArray(entries, 0);
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "mode");
        put_entry(&text, entry);
        cJSON_AddItemToArray(listed, entry);
    }

    bool truncated = entries->child || json_is_true(result, "entries_truncated");
    json_set_bool(summary, "truncated", truncated);
    if (truncated)
        buffer_append_text(&text, "[there are more; list a smaller folder, or use run_command]");
    return reply_new(text.size > 0 ? buffer_text(&text) : "[the folder is empty]", summary);
}
