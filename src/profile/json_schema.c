/* The keys of a profile as a JSON Schema, for editors. What it cannot say, such as a range of sizes
 * or a conflict between keys, is left to the loader. */
#include <ctype.h>
#include <string.h>

#include "profile/internal.h"

#define DRAFT "http://json-schema.org/draft-07/schema#"
#define DECIMAL "([0-9]+\\.?[0-9]*|\\.[0-9]+)"

static cJSON *describe_object(const schema *s, const void *defaults);

/* Takes over `value`. */
static cJSON *typed(const char *type, const char *key, cJSON *value)
{
    cJSON *out = cJSON_CreateObject();
    json_set_text(out, "type", type);
    if (key)
        json_set(out, key, value);
    return out;
}

/* YAML takes an unquoted 3.12 or `on` for a number or a boolean, where ctrun reads the text. */
static cJSON *describe_scalar(void)
{
    static const char *const types[] = {"string", "number", "boolean"};
    cJSON *out = cJSON_CreateObject();
    json_set(out, "type", cJSON_CreateStringArray(types, COUNT(types)));
    return out;
}

static cJSON *describe_text(const field *f)
{
    if (f->prefix)
        return typed("string", "pattern", cJSON_CreateString(f->prefix));
    cJSON *out = describe_scalar();
    json_set_text(out, "pattern", "\\S");
    return out;
}

static cJSON *describe_choice(const field *f)
{
    cJSON *out = cJSON_CreateObject(), *values = cJSON_AddArrayToObject(out, "enum");
    for (size_t i = 0; f->choices[i]; i++) {
        cJSON_AddItemToArray(values, cJSON_CreateString(f->choices[i]));
        if (f->least)
            cJSON_AddItemToArray(values, cJSON_CreateNumber((double)(f->least + i)));
    }
    return out;
}

/* A schema's patterns have no flag for ignoring case. */
static cJSON *unit_pattern(void (*list_units)(strlist *))
{
    scoped(strlist) units = {0};
    list_units(&units);
    autofree char *names = strlist_join(&units, "|");
    scoped(buffer) pattern = {0};
    buffer_append_text(&pattern, "^" DECIMAL " *(");
    for (const char *c = names; *c; c++)
        if (*c == '|')
            buffer_append_text(&pattern, "|");
        else
            buffer_printf(&pattern, "[%c%c]", tolower(*c), toupper(*c));
    buffer_append_text(&pattern, ")$");
    return cJSON_CreateString(buffer_text(&pattern));
}

/* A number that may be written bare, and is then kept in parts of 1/`scale`. */
static cJSON *describe_number(const field *f, const char *type, double scale, cJSON *pattern)
{
    cJSON *out = cJSON_CreateObject();
    json_set(out, "type", cJSON_CreateStringArray((const char *[]){type, "string"}, 2));
    json_set(out, "pattern", pattern);
    json_set_number(out, "minimum", (double)f->least / scale);
    json_set_number(out, "maximum", (double)f->most / scale);
    return out;
}

static cJSON *describe_value(const field *f)
{
    switch (f->kind) {
    case FIELD_TEXT:
        return describe_text(f);
    case FIELD_BOOL:
        return typed("boolean", NULL, NULL);
    case FIELD_CHOICE:
        return describe_choice(f);
    case FIELD_COUNT:
        return describe_number(f, "integer", 1, cJSON_CreateString("^[0-9]+$"));
    case FIELD_SIZE:
        return typed("string", "pattern", unit_pattern(units_of_size));
    case FIELD_DURATION:
        return describe_number(f, "number", 1000, unit_pattern(units_of_duration));
    case FIELD_CPUS:
        return describe_number(f, "number", 1000, cJSON_CreateString("^" DECIMAL "$"));
    case FIELD_LIST:
        return typed("array", "items", describe_text(f));
    case FIELD_ENV:
        return typed("object", "additionalProperties", describe_scalar());
    case FIELD_RECORDS:
        break;
    }
    return typed("array", "items", describe_object(f->records, NULL));
}

static cJSON *describe_field(const field *f, const void *defaults)
{
    cJSON *out = describe_value(f);
    scoped(buffer) text = {0};
    buffer_append_text(&text, f->help);
    if (field_is_number(f) && f->least != f->most)
        buffer_printf(&text, "; from %s to %s", field_format(f, f->least).text,
                      field_format(f, f->most).text);
    json_set_text(out, "description", buffer_text(&text));

    bool has_unit = f->kind == FIELD_SIZE || f->kind == FIELD_DURATION;
    if (defaults && (field_is_number(f) || f->kind == FIELD_BOOL))
        json_set(out, "default", field_to_json(defaults, f, has_unit));
    return out;
}

static cJSON *closed_object(void)
{
    cJSON *out = typed("object", "properties", cJSON_CreateObject());
    json_set_bool(out, "additionalProperties", false);
    return out;
}

static void add_property(cJSON *object, const char *path, cJSON *value)
{
    cJSON *properties = json_get(object, "properties");
    const char *dot = strchr(path, '.');
    if (!dot) {
        json_set(properties, path, value);
        return;
    }
    autofree char *group = xstrndup(path, (size_t)(dot - path));
    if (!json_get(properties, group))
        json_set(properties, group, closed_object());
    add_property(json_get(properties, group), dot + 1, value);
}

static cJSON *describe_object(const schema *s, const void *defaults)
{
    cJSON *out = closed_object(), *alternatives = NULL;
    scoped(strlist) required = {0};
    for (const field *f = s->fields; f->key; f++) {
        add_property(out, f->key, describe_field(f, defaults));
        if (f->required)
            strlist_add(&required, f->key);
        if (f->alternative) {
            alternatives = alternatives ? alternatives : cJSON_AddArrayToObject(out, "oneOf");
            cJSON_AddItemToArray(alternatives,
                                 typed("object", "required", cJSON_CreateStringArray(&f->key, 1)));
        }
    }
    if (required.count > 0)
        json_set_strings(out, "required", &required);
    return out;
}

cJSON *profile_json_schema(error *err)
{
    scoped(profile) defaults = {0};
    if (!profile_load_defaults(&defaults, err))
        return NULL;
    cJSON *out = describe_object(&profile_schema, &defaults);
    json_set_text(out, "$schema", DRAFT);
    json_set_text(out, "title", "ctrun profile");
    return out;
}
