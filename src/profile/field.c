/* The values of single fields: from text, to JSON, and their release. */
#include <inttypes.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "profile/schema.h"

static bool (*const number_parsers[])(uint64_t *, const char *, error *) = {
    [FIELD_COUNT] = parse_count,
    [FIELD_SIZE] = parse_size,
    [FIELD_DURATION] = parse_duration,
    [FIELD_CPUS] = parse_cpus,
};

void *field_in(const void *record, const field *f)
{
    return (char *)record + f->offset;
}

bool field_is_number(const field *f)
{
    return f->kind >= FIELD_COUNT && f->kind <= FIELD_CPUS;
}

static size_t *record_count(const void *record, const field *f)
{
    return (size_t *)((char *)record + f->count_offset);
}

static void *record_at(const void *record, const field *f, size_t index)
{
    return *(char **)field_in(record, f) + index * f->records->size;
}

short_text field_format(const field *f, uint64_t number)
{
    static const char *const size_units[] = {"B", "k", "m", "g"};
    size_t unit = 0;
    for (; f->kind == FIELD_SIZE && number % KIB == 0 && unit + 1 < COUNT(size_units); unit++)
        number /= KIB;

    short_text out;
    if (f->kind == FIELD_DURATION)
        out = format_duration(number);
    else if (f->kind == FIELD_CPUS)
        snprintf(out.text, sizeof out.text, "%.10g", (double)number / 1000);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", number,
                 f->kind == FIELD_SIZE ? size_units[unit] : "");
    return out;
}

bool check_variable_name(const char *name, error *err)
{
    return (*name && !strpbrk(name, "= \t\r\n")) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a variable's name; write it like API_KEY",
                name);
}

static bool set_bool(bool *out, const char *text, error *err)
{
    *out = strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0;
    return *out || strcasecmp(text, "false") == 0 || strcasecmp(text, "no") == 0 ||
           fail(err, ERROR_USAGE, "\"%.60s\" is neither true nor false; write one of those", text);
}

/* Choices that do not count from zero, such as tiers, also go by their numbers. */
static bool set_choice(unsigned *out, const field *f, const char *text, error *err)
{
    scoped(strlist) names = {0};
    for (unsigned i = 0; f->choices[i]; i++) {
        unsigned value = (unsigned)f->least + i;
        if (strcasecmp(text, f->choices[i]) == 0 ||
            (f->least && text_equal(text, field_format(f, value).text))) {
            *out = value;
            return true;
        }
        strlist_add(&names, f->choices[i]);
    }
    fail(err, ERROR_USAGE, "\"%.60s\" is not supported", text);
    return fail_suggesting(err, text, &names);
}

static bool set_number(uint64_t *out, const field *f, const char *text, error *err)
{
    uint64_t number;
    if (!number_parsers[f->kind](&number, text, err))
        return false;
    if (number < f->least || number > f->most)
        return fail(err, ERROR_USAGE, "%.60s is out of range; give a value from %s to %s", text,
                    field_format(f, f->least).text, field_format(f, f->most).text);
    *out = number;
    return true;
}

bool field_set(void *record, const field *f, const char *text, error *err)
{
    void *value = field_in(record, f);
    if (!text[strspn(text, " \t\r\n")])
        return fail(err, ERROR_USAGE, "the value is empty; give one, or leave it out");
    if (f->check && !f->check(text, err))
        return false;

    switch (f->kind) {
    case FIELD_TEXT:
        free(*(char **)value);
        *(char **)value = xstrdup(text);
        return true;
    case FIELD_BOOL:
        return set_bool(value, text, err);
    case FIELD_CHOICE:
        return set_choice(value, f, text, err);
    case FIELD_LIST:
        if (!f->adds || !strlist_has(value, text))
            strlist_add(value, text);
        return true;
    case FIELD_ENV:
    case FIELD_RECORDS:
        return fail(err, ERROR_USAGE, "it cannot be set from one word; set it in a file");
    default:
        return set_number(value, f, text, err);
    }
}

static bool has_record(const void *record, const field *f, const void *entry)
{
    for (size_t i = 0; i < *record_count(record, f); i++)
        if (schema_equal(record_at(record, f, i), entry, f->records))
            return true;
    return false;
}

void field_add_record(void *record, const field *f, void *entry)
{
    if (has_record(record, f, entry)) {
        schema_free(entry, f->records);
        return;
    }
    void **entries = field_in(record, f);
    size_t *count = record_count(record, f);
    *entries = xreallocarray(*entries, *count + 1, f->records->size);
    memcpy(record_at(record, f, (*count)++), entry, f->records->size);
    memset(entry, 0, f->records->size);
}

void field_add_up(void *record, void *from, const field *f)
{
    if (f->kind == FIELD_RECORDS) {
        for (size_t i = 0; i < *record_count(from, f); i++)
            field_add_record(record, f, record_at(from, f, i));
    } else {
        strlist_each (item, (strlist *)field_in(from, f))
            if (!strlist_has(field_in(record, f), item))
                strlist_add(field_in(record, f), item);
    }
    field_clear(from, f);
}

void field_clear(void *record, const field *f)
{
    void *value = field_in(record, f);
    if (f->kind == FIELD_RECORDS)
        for (size_t *count = record_count(record, f); *count > 0; --*count)
            schema_free(record_at(record, f, *count - 1), f->records);

    if (f->kind == FIELD_TEXT || f->kind == FIELD_RECORDS)
        free(take(*(void **)value));
    else if (f->kind == FIELD_LIST || f->kind == FIELD_ENV)
        strlist_free(value);
}

static cJSON *env_to_json(const strlist *env)
{
    cJSON *object = cJSON_CreateObject();
    strlist_each (assignment, env) {
        autofree char *name = xstrndup(assignment, strcspn(assignment, "="));
        json_set_text(object, name, assignment + strlen(name) + 1);
    }
    return object;
}

static cJSON *list_to_json(const strlist *list)
{
    cJSON *array = cJSON_CreateArray();
    strlist_each (item, list)
        cJSON_AddItemToArray(array, cJSON_CreateString(item));
    return array;
}

static cJSON *records_to_json(const void *record, const field *f, bool as_written)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < *record_count(record, f); i++)
        cJSON_AddItemToArray(array,
                             schema_to_json(record_at(record, f, i), f->records, as_written));
    return array;
}

cJSON *field_to_json(const void *record, const field *f, bool as_written)
{
    const void *value = field_in(record, f);
    switch (f->kind) {
    case FIELD_TEXT:
        if (*(char *const *)value)
            return cJSON_CreateString(*(char *const *)value);
        return as_written ? NULL : cJSON_CreateNull();
    case FIELD_BOOL:
        return cJSON_CreateBool(*(const bool *)value);
    case FIELD_CHOICE:
        return cJSON_CreateString(f->choices[*(const unsigned *)value - f->least]);
    case FIELD_LIST:
        return list_to_json(value);
    case FIELD_ENV:
        return env_to_json(value);
    case FIELD_RECORDS:
        return records_to_json(record, f, as_written);
    default:
        if (as_written)
            return cJSON_CreateString(field_format(f, *(const uint64_t *)value).text);
        return cJSON_CreateNumber((double)*(const uint64_t *)value /
                                  (f->kind == FIELD_CPUS ? 1000 : 1));
    }
}
