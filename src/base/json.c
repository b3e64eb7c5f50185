#include "base/json.h"

#include <string.h>

#include "base/file.h"
#include "base/json_syntax.h"
#include "base/text.h"

static bool check_keys(const cJSON *value, error *err)
{
    scoped(strlist) keys = {0};
    for (const cJSON *member = value->child; member; member = member->next) {
        if (member->child && !check_keys(member, err))
            return false;
        if (member->string)
            strlist_add(&keys, member->string);
    }
    strlist_sort(&keys);
    for (size_t i = 1; i < keys.count; i++)
        if (text_equal(keys.items[i - 1], keys.items[i]))
            return fail(err, ERROR_USAGE, "the JSON has the key \"%.60s\" twice", keys.items[i]);
    return true;
}

static cJSON *parse(bytes text, size_t most_values, error *err)
{
    text = text_skip_bom(text);
    if (!json_syntax_check(text, most_values, err))
        return NULL;

    const char *end = text.data;
    owned(cJSON) *value = cJSON_ParseWithLengthOpts(text.data, text.size, &end, false);
    size_t at = text.size ? (size_t)(end - text.data) : 0;
    while (value && at < text.size && strchr(" \t\r\n", text.data[at]))
        at++;
    if (!value || at < text.size) {
        json_syntax_explain(text, at, err);
        return NULL;
    }
    return check_keys(value, err) ? take(value) : NULL;
}

cJSON *json_parse(bytes text, error *err)
{
    return parse(text, SIZE_MAX, err);
}

cJSON *json_parse_input(bytes text, size_t most_values, error *err)
{
    if (text_is_plain(text))
        return parse(text, most_values, err);
    fail(err, ERROR_USAGE, "the JSON is not UTF-8 text");
    return NULL;
}

cJSON *json_parse_outline(bytes text)
{
    scoped(buffer) outline = {0};
    json_syntax_outline(&outline, text, 64 * KIB);
    return cJSON_ParseWithLength(buffer_text(&outline), outline.size);
}

char *json_format(const cJSON *value)
{
    char *text = cJSON_PrintUnformatted(value);
    return text ? text : xstrdup("null");
}

bool json_write_line(int fd, const cJSON *value)
{
    autofree char *text = json_format(value);
    size_t size = strlen(text);
    text[size] = '\n';
    return file_write_all(fd, (bytes){text, size + 1});
}

cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

double json_number(const cJSON *object, const char *key, double fallback)
{
    const cJSON *member = json_get(object, key);
    return cJSON_IsNumber(member) ? member->valuedouble : fallback;
}

uint64_t json_count(const cJSON *object, const char *key)
{
    double number = json_number(object, key, 0);
    return number >= 0 && number <= 0x1p53 ? (uint64_t)number : 0;
}

bool json_is_true(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

bool json_strings(strlist *out, const cJSON *object, const char *key)
{
    const cJSON *array = json_get(object, key), *item;
    if (array && !cJSON_IsArray(array))
        return false;
    cJSON_ArrayForEach (item, array) {
        if (!cJSON_IsString(item))
            return false;
        strlist_add(out, item->valuestring);
    }
    return true;
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    if (json_get(object, key))
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
}

void json_adopt_text(cJSON *object, const char *key, char *text)
{
    cJSON *value = cJSON_CreateStringReference(text);
    value->type &= ~cJSON_IsReference;
    json_set(object, key, value);
}

void json_set_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        json_adopt_text(object, key, text_make_plain(bytes_of(text)));
    else
        json_set(object, key, cJSON_CreateNull());
}

void json_set_number(cJSON *object, const char *key, double number)
{
    json_set(object, key, cJSON_CreateNumber(number));
}

void json_set_bool(cJSON *object, const char *key, bool value)
{
    json_set(object, key, cJSON_CreateBool(value));
}

void json_set_strings(cJSON *object, const char *key, const strlist *list)
{
    cJSON *array = cJSON_CreateArray();
    strlist_each (item, list)
        cJSON_AddItemToArray(array, cJSON_CreateString(item));
    json_set(object, key, array);
}
