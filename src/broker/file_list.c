#include "broker/file_list.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/crypto.h"
#include "base/resources.h"
#include "base/text.h"
#include "wire/fields.h"
#include "wire/tree.h"

enum { MOST_FILES = 1000 };
#define MOST_INLINED (8 * MIB)

static const struct {
    const char *pattern, *mime;
} types[] = {
    {"*.png", "image/png"},         {"*.jpg", "image/jpeg"},      {"*.jpeg", "image/jpeg"},
    {"*.gif", "image/gif"},         {"*.webp", "image/webp"},     {"*.svg", "image/svg+xml"},
    {"*.csv", "text/csv"},          {"*.html", "text/html"},      {"*.md", "text/markdown"},
    {"*.txt", "text/plain"},        {"*.log", "text/plain"},      {"*.py", "text/x-python"},
    {"*.js", "text/javascript"},    {"*.diff", "text/x-diff"},    {"*.patch", "text/x-diff"},
    {"*.json", "application/json"}, {"*.xml", "application/xml"}, {"*.yaml", "application/yaml"},
    {"*.pdf", "application/pdf"},   {"*.zip", "application/zip"}, {"*.gz", "application/gzip"},
    {"*.tar", "application/x-tar"}, {"*.wav", "audio/wav"},       {"*.mp4", "video/mp4"},
};

static const char *mime_of(const char *path)
{
    for (size_t i = 0; i < COUNT(types); i++)
        if (fnmatch(types[i].pattern, path, FNM_CASEFOLD) == 0)
            return types[i].mime;
    return "application/octet-stream";
}

void file_list_put_request(buffer *out, bool with_images)
{
    fields_put_number(out, "most_files", MOST_FILES);
    fields_put_number(out, "most_inline", MOST_INLINED);
    for (size_t i = 0; with_images && i < COUNT(types); i++)
        if (text_starts_with(types[i].mime, "image/"))
            fields_put_text(out, "inline", types[i].pattern);
}

bool file_list_add(file_list *list, bytes changed, error *err)
{
    bytes path = fields_get(changed, "path"), content = fields_get(changed, "content");
    list->inlined += content.size;
    if (!path.data || path.size > PATH_MAX || ++list->count > MOST_FILES ||
        list->inlined > MOST_INLINED)
        return fail(err, ERROR_PROTOCOL, "the sandbox's guest listed more files than it may");
    if (!tree_path_is_clean(path.data))
        return fail(err, ERROR_PROTOCOL, "the sandbox's guest listed a file outside " SANDBOX_WORK);

    cJSON *file = cJSON_CreateObject();
    json_set_text(file, "path", path.data);
    json_set_number(file, "size", (double)fields_number(changed, "size"));
    json_set_text(file, "mime", mime_of(path.data));
    if (content.data) {
        autofree char *encoded = base64_encode(content);
        json_set(file, "base64", cJSON_CreateString(encoded));
    }
    cJSON_AddItemToArray(json_get(list->result, "files"), file);
    if (list->count == 1 && fields_number(changed, "total") > MOST_FILES)
        json_set_number(list->result, "files_total", (double)fields_number(changed, "total"));
    return true;
}
