#include "tools/reply.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

enum { MOST_FILES = 40, MOST_IMAGES = 8, MOST_LIST_BYTES = 2048 };

static cJSON *add_content(cJSON *reply, const char *type)
{
    cJSON *block = cJSON_CreateObject();
    json_set_text(block, "type", type);
    cJSON_AddItemToArray(json_get(reply, "content"), block);
    return block;
}

cJSON *reply_new(const char *text, cJSON *structured)
{
    cJSON *reply = cJSON_CreateObject();
    cJSON_AddArrayToObject(reply, "content");
    json_set_text(add_content(reply, "text"), "text", text);
    if (structured)
        json_set(reply, "structuredContent", structured);
    json_set_bool(reply, "isError", false);
    return reply;
}

cJSON *reply_error(const error *err)
{
    cJSON *reply = reply_new(err->message, NULL);
    json_set_bool(reply, "isError", true);
    return reply;
}

/* A model's API refuses the whole conversation over one image of the wrong type, so the type comes
 * from the first bytes, here in base64, and not from a name that the code chose. */
bool reply_add_image(cJSON *reply, const char *base64)
{
    static const struct {
        size_t at;
        const char *signature, *mime;
    } kinds[] = {
        {0, "iVBORw0KGg", "image/png"},
        {0, "/9j/", "image/jpeg"},
        {0, "R0lGOD", "image/gif"},
        {12, "RUJQVlA4", "image/webp"},
    };
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (strnlen(base64, kinds[i].at) < kinds[i].at ||
            !text_starts_with(base64 + kinds[i].at, kinds[i].signature))
            continue;
        cJSON *block = add_content(reply, "image");
        json_set(block, "data", cJSON_CreateString(base64));
        json_set_text(block, "mimeType", kinds[i].mime);
        return true;
    }
    return false;
}

size_t reply_character_start(const char *text, size_t at)
{
    for (int i = 0; i < 3 && at > 0 && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

char *reply_shorten(const char *text, uint64_t true_size, size_t most)
{
    size_t size = strlen(text);
    if (size <= most)
        return xstrdup(text);
    size_t head = reply_character_start(text, most / 2);
    size_t tail = reply_character_start(text, size - most / 2);
    return xformat("%.*s\n[%" PRIu64 " bytes left out]\n%s", (int)head, text,
                   MAX(true_size, size) - head - (size - tail), text + tail);
}

static const struct {
    const char *key, *size_key, *heading;
} texts[] = {
    {"stdout", "stdout_bytes", ""},
    {"stderr", "stderr_bytes", "[stderr]\n"},
    {"value", "value_bytes", "[value]\n"},
};

/* The most that any one text may keep: what the short ones leave over goes to the long ones. */
static size_t fair_share(const cJSON *result)
{
    size_t share = REPLY_MOST_TEXT / COUNT(texts);
    for (size_t round = 0; round < COUNT(texts); round++) {
        size_t spare = REPLY_MOST_TEXT, longer = 0;
        for (size_t i = 0; i < COUNT(texts); i++) {
            size_t size = bytes_of(json_string(result, texts[i].key)).size;
            longer += size > share;
            spare -= size > share ? 0 : size;
        }
        share = longer ? spare / longer : share;
    }
    return share;
}

static void start_line(buffer *out)
{
    if (out->size > 0 && out->data[out->size - 1] != '\n')
        buffer_append_text(out, "\n");
}

static void put_texts(buffer *out, cJSON *summary, const cJSON *result)
{
    size_t share = fair_share(result);
    bool cut = json_is_true(result, "stdout_truncated") || json_is_true(result, "stderr_truncated");
    for (size_t i = 0; i < COUNT(texts); i++) {
        const char *whole = json_string(result, texts[i].key);
        autofree char *kept =
            whole ? reply_shorten(whole, json_count(result, texts[i].size_key), share) : NULL;
        json_set_text(summary, texts[i].key, kept);
        cut |= !text_equal(whole, kept);
        if (kept && *kept) {
            start_line(out);
            buffer_printf(out, "%s%s", texts[i].heading, kept);
        }
    }
    json_set_bool(summary, "truncated", cut);
}

PRINTF(2, 3) static void remark(buffer *out, const char *format, ...)
{
    start_line(out);
    buffer_append_text(out, "[");
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
    buffer_append_text(out, "]");
}

static void put_files(buffer *out, cJSON *summary, const cJSON *result)
{
    cJSON *listed = cJSON_AddArrayToObject(summary, "files");
    scoped(buffer) names = {0};
    uint64_t total = 0, shown = 0;
    const cJSON *file;
    cJSON_ArrayForEach (file, json_get(result, "files")) {
        if (++total > MOST_FILES || names.size > MOST_LIST_BYTES)
            continue;
        buffer_printf(&names, "%s%s (%s)", shown++ ? ", " : "", json_string(file, "path"),
                      format_size(json_count(file, "size")).text);
        cJSON *row = cJSON_CreateObject();
        json_set_text(row, "path", json_string(file, "path"));
        json_set_number(row, "size", json_number(file, "size", 0));
        cJSON_AddItemToArray(listed, row);
    }

    total = MAX(total, json_count(result, "files_total"));
    json_set_number(summary, "files_total", (double)total);
    if (total > shown)
        buffer_printf(&names, " and %" PRIu64 " more", total - shown);
    if (total > 0)
        remark(out, "files written: %s", buffer_text(&names));
}

/* Whatever the model should know besides the program's own output. */
static void gather_notes(strlist *notes, const cJSON *result)
{
    const cJSON *notice;
    cJSON_ArrayForEach (notice, json_get(result, "notices"))
        strlist_adopt(notes, xstrndup(notice->valuestring, MOST_LIST_BYTES));

    const cJSON *blocked = json_get(result, "blocked_hosts");
    autofree char *hosts = json_format(blocked);
    if (cJSON_GetArraySize(blocked) > 0)
        strlist_adopt(notes, xformat("blocked hosts: %.*s", MOST_LIST_BYTES, hosts));

    const char *state = json_string(result, "session_state");
    if (text_equal(state, "restored"))
        strlist_add(notes, "the sandbox was restarted: /work is as it was, but variables and "
                           "background processes are gone");

    const char *message = json_string(json_get(result, "error"), "message");
    if (message)
        strlist_add(notes, message);
}

static void put_verdict(buffer *out, cJSON *summary, const cJSON *result)
{
    static const char *const copied[] = {"status", "exit_code", "signal", "duration_ms", "run_id"};
    for (size_t i = 0; i < COUNT(copied); i++)
        json_set(summary, copied[i], cJSON_Duplicate(json_get(result, copied[i]), true));

    scoped(strlist) notes = {0};
    gather_notes(&notes, result);
    json_set_strings(summary, "notes", &notes);
    strlist_each (note, &notes)
        remark(out, "%s", note);

    const char *status = json_string(result, "status");
    if (text_equal(status, "exit"))
        remark(out, "exit code %" PRIu64, json_count(result, "exit_code"));
    else if (text_equal(status, "signal"))
        remark(out, "killed by signal %" PRIu64, json_count(result, "signal"));
    else if (!text_equal(status, "ok"))
        remark(out, "status: %s", status);
    else if (out->size == 0)
        remark(out, "no output");
}

static void add_images(cJSON *reply, const cJSON *result)
{
    size_t count = 0, size = 0;
    const cJSON *file;
    cJSON_ArrayForEach (file, json_get(result, "files")) {
        bytes data = bytes_of(json_string(file, "base64"));
        if (data.size > 0 && count < MOST_IMAGES && size + data.size <= REPLY_MOST_IMAGE_BYTES &&
            reply_add_image(reply, data.data)) {
            count++;
            size += data.size;
        }
    }
}

cJSON *reply_from_run(const cJSON *result)
{
    scoped(buffer) text = {0};
    cJSON *summary = cJSON_CreateObject();
    put_texts(&text, summary, result);
    put_files(&text, summary, result);
    put_verdict(&text, summary, result);

    cJSON *reply = reply_new(buffer_text(&text), summary);
    add_images(reply, result);
    json_set_bool(reply, "isError", !text_equal(json_string(result, "status"), "ok"));
    return reply;
}
