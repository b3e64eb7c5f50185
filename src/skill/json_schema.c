#include "skill/json_schema.h"

#include <math.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "profile/schema.h"
#include "rules/rules.h"
#include "skill/verbatim.h"

#define each_member(member, parent) \
    for (const cJSON *member = (parent)->child; member; (member) = (member)->next)

/* Types */

static bool is_number(const cJSON *v)
{
    return verbatim_is_number(v) && isfinite(v->valuedouble);
}

static const char *type_of(const cJSON *v)
{
    return cJSON_IsObject(v)   ? "object"
           : cJSON_IsArray(v)  ? "array"
           : cJSON_IsString(v) ? "string"
           : cJSON_IsBool(v)   ? "boolean"
           : cJSON_IsNull(v)   ? "null"
                               : "number";
}

static bool has_type(const cJSON *v, const char *type)
{
    if (text_equal(type, "integer"))
        return is_number(v) && v->valuedouble == trunc(v->valuedouble);
    return text_equal(type, "number") ? is_number(v) : text_equal(type, type_of(v));
}

/* cJSON_Compare takes numbers that are close for equal. The work is bounded by `known`. */
static bool is_same(const cJSON *known, const cJSON *v)
{
    if (!text_equal(type_of(known), type_of(v)))
        return false;
    if (verbatim_is_number(v))
        return known->valuedouble == v->valuedouble;
    const cJSON *other = v->child;
    each_member(member, known)
    {
        const cJSON *counterpart = member->string ? json_get(v, member->string) : other;
        if (!other || !counterpart || !is_same(member, counterpart))
            return false;
        other = other->next;
    }
    return !other && cJSON_IsTrue(known) == cJSON_IsTrue(v) &&
           text_equal(known->valuestring, v->valuestring);
}

/* What a keyword takes. One that fails without a message has met a wrong type. */

#define SHAPE(name) static bool name(const cJSON *rule, __attribute__((unused)) error *err)

SHAPE(anything)
{
    return rule != NULL;
}

SHAPE(a_text)
{
    return cJSON_IsString(rule);
}

SHAPE(a_number)
{
    return is_number(rule);
}

SHAPE(a_count)
{
    return has_type(rule, "integer") && rule->valuedouble >= 0;
}

SHAPE(a_list)
{
    return cJSON_IsArray(rule) && rule->child;
}

SHAPE(a_pattern)
{
    return cJSON_IsString(rule) && rules_is_schema_pattern(rule->valuestring);
}

SHAPE(a_type)
{
    static const char *const types[] = {"object", "array",   "string", "boolean",
                                        "null",   "integer", "number"};
    for (size_t i = 0; i < COUNT(types); i++)
        if (text_equal(cJSON_GetStringValue(rule), types[i]))
            return true;
    return false;
}

static bool all_are(bool (*shape)(const cJSON *, error *), const cJSON *rule, error *err)
{
    each_member(member, rule) if (!shape(member, err)) return *err->message && member->string &&
        fail_context(err, "%.60s", member->string);
    return true;
}

SHAPE(some_types)
{
    return a_list(rule, err) ? all_are(a_type, rule, err) : a_type(rule, err);
}

SHAPE(some_texts)
{
    return cJSON_IsArray(rule) && all_are(a_text, rule, err);
}

SHAPE(some_schemas)
{
    return a_list(rule, err) && all_are(json_schema_check, rule, err);
}

SHAPE(named_schemas)
{
    return cJSON_IsObject(rule) && all_are(json_schema_check, rule, err);
}

/* What a keyword demands. One that fails without a message gets that of its row. */

typedef struct {
    const cJSON *rules, *rule, *value;
    const char *name;
} trial;

#define DEMAND(name) static bool name(const trial *t, __attribute__((unused)) error *err)

/* A number itself, the characters of a string, or the items of an array. */
static double measure(const cJSON *value)
{
    if (verbatim_is_number(value))
        return value->valuedouble;
    size_t characters = 0;
    for (const char *at = value->valuestring; at && *at; at++)
        characters += (*at & 0xc0) != 0x80;
    return cJSON_IsArray(value) ? cJSON_GetArraySize(value) : (double)characters;
}

DEMAND(at_least)
{
    return measure(t->value) >= t->rule->valuedouble;
}

DEMAND(at_most)
{
    return measure(t->value) <= t->rule->valuedouble;
}

DEMAND(above)
{
    return !at_most(t, err);
}

DEMAND(below)
{
    return !at_least(t, err);
}

DEMAND(of_type)
{
    each_member(type, t->rule) if (has_type(t->value, type->valuestring)) return true;
    return has_type(t->value, t->rule->valuestring);
}

DEMAND(equal_to)
{
    return is_same(t->rule, t->value);
}

DEMAND(one_of)
{
    each_member(choice, t->rule) if (is_same(choice, t->value)) return true;
    return false;
}

DEMAND(matching)
{
    return rules_fits_schema_pattern(t->rule->valuestring, t->value->valuestring);
}

DEMAND(any_of)
{
    error ignored;
    each_member(choice,
                t->rule) if (json_schema_validate(choice, t->value, t->name, &ignored)) return true;
    return false;
}

DEMAND(with_items)
{
    size_t index = 0;
    each_member(item, t->value)
    {
        autofree char *name = xformat("%s[%zu]", t->name, index++);
        if (!json_schema_validate(t->rule, item, name, err))
            return false;
    }
    return true;
}

DEMAND(with_required)
{
    each_member(key, t->rule) if (!json_get(t->value, key->valuestring)) return fail(
        err, ERROR_USAGE, "%s needs the key \"%s\"", t->name, key->valuestring);
    return true;
}

static bool validate_member(const trial *t, const cJSON *rules, const cJSON *member, error *err)
{
    autofree char *name = xformat("%s.%.60s", t->name, member->string);
    return json_schema_validate(rules, member, name, err);
}

DEMAND(with_properties)
{
    each_member(rules, t->rule)
    {
        const cJSON *member = json_get(t->value, rules->string);
        if (member && !validate_member(t, rules, member, err))
            return false;
    }
    return true;
}

static bool fail_unknown_key(error *err, const trial *t, const char *key)
{
    scoped(strlist) known = {0};
    const cJSON *property;
    cJSON_ArrayForEach (property, json_get(t->rules, "properties"))
        strlist_add(&known, property->string);
    fail(err, ERROR_USAGE, "unknown key \"%.60s\" in %s", key, t->name);
    return known.count > 0 && fail_suggesting(err, key, &known);
}

DEMAND(with_others)
{
    each_member(member, t->value)
    {
        if (json_get(json_get(t->rules, "properties"), member->string))
            continue;
        if (cJSON_IsFalse(t->rule))
            return fail_unknown_key(err, t, member->string);
        if (!validate_member(t, t->rule, member, err))
            return false;
    }
    return true;
}

typedef struct {
    const char *name;
    bool (*shape)(const cJSON *rule, error *err);
    const char *takes;
    const char *applies_to;                     /* a type, or NULL for all */
    bool (*demand)(const trial *t, error *err); /* NULL for an annotation */
    const char *must;
} keyword;

static const keyword keywords[] = {
    {"type", some_types, "a type or a list of types", NULL, of_type, "be of the type"},
    {"const", anything, NULL, NULL, equal_to, "be"},
    {"enum", a_list, "a list", NULL, one_of, "be one of"},
    {"anyOf", some_schemas, "a list of schemas", NULL, any_of, "fit one of"},
    {"minimum", a_number, "a number", "number", at_least, "be at least"},
    {"maximum", a_number, "a number", "number", at_most, "be at most"},
    {"exclusiveMinimum", a_number, "a number", "number", above, "be more than"},
    {"exclusiveMaximum", a_number, "a number", "number", below, "be less than"},
    {"minLength", a_count, "a count", "string", at_least, "have a length of at least"},
    {"maxLength", a_count, "a count", "string", at_most, "have a length of at most"},
    {"pattern", a_pattern, "a regular expression", "string", matching, "match"},
    {"minItems", a_count, "a count", "array", at_least, "have a length of at least"},
    {"maxItems", a_count, "a count", "array", at_most, "have a length of at most"},
    {"items", json_schema_check, NULL, "array", with_items, NULL},
    {"additionalProperties", json_schema_check, NULL, "object", with_others, NULL},
    {"required", some_texts, "a list of keys", "object", with_required, NULL},
    {"properties", named_schemas, "an object of schemas", "object", with_properties, NULL},
    {.name = "title", a_text, "text"},
    {.name = "description", a_text, "text"},
    {.name = "default", anything},
    {.name = "examples", a_list, "a list"},
    {.name = "$schema", a_text, "text"},
    {.name = "$comment", a_text, "text"},
};

static bool check_rule(const cJSON *rule, error *err)
{
    scoped(strlist) known = {0};
    for (const keyword *k = keywords; k < keywords + COUNT(keywords); k++) {
        strlist_add(&known, k->name);
        if (!text_equal(k->name, rule->string))
            continue;
        *err->message = '\0';
        if (k->shape(rule, err))
            return true;
        return *err->message ? fail_context(err, "%s", k->name)
                             : fail(err, ERROR_USAGE, "\"%s\" takes %s", k->name, k->takes);
    }
    fail(err, ERROR_USAGE, "ctrun cannot enforce the keyword \"%.60s\"", rule->string);
    return fail_suggesting(err, rule->string, &known);
}

bool json_schema_check(const cJSON *rules, error *err)
{
    if (!cJSON_IsObject(rules))
        return cJSON_IsBool(rules) || fail(err, ERROR_USAGE, "a schema is an object or a boolean");
    each_member(rule, rules) if (!check_rule(rule, err)) return false;
    return true;
}

bool json_schema_validate(const cJSON *rules, const cJSON *value, const char *name, error *err)
{
    if (cJSON_IsFalse(rules))
        return fail(err, ERROR_USAGE, "%s is not allowed", name);
    for (const keyword *k = keywords; k < keywords + COUNT(keywords); k++) {
        trial t = {rules, json_get(rules, k->name), value, name};
        if (!t.rule || !k->demand || (k->applies_to && !text_equal(k->applies_to, type_of(value))))
            continue;
        *err->message = '\0';
        if (k->demand(&t, err))
            continue;
        autofree char *rule = json_format(t.rule);
        return !*err->message && fail(err, ERROR_USAGE, "%s must %s %.400s", name, k->must, rule);
    }
    return true;
}
