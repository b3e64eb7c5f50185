#include "wire/fields.h"

#include <inttypes.h>
#include <string.h>

#include "wire/frame.h"

void fields_put(buffer *out, const char *name, bytes value)
{
    char size[4];
    wire_store_u32(size, (uint32_t)value.size);
    buffer_append(out, name, strlen(name) + 1);
    buffer_append(out, size, sizeof size);
    buffer_append(out, value.data, value.size);
    buffer_append(out, "", 1);
}

void fields_put_text(buffer *out, const char *name, const char *value)
{
    if (value)
        fields_put(out, name, bytes_of(value));
}

void fields_put_number(buffer *out, const char *name, uint64_t value)
{
    if (value == 0)
        return;
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    fields_put_text(out, name, digits);
}

void fields_put_list(buffer *out, const char *name, const strlist *values)
{
    strlist_each (value, values)
        fields_put_text(out, name, value);
}

void fields_put_error(buffer *out, const error *err)
{
    fields_put_text(out, "error", error_code_name(err->code));
    fields_put_text(out, "message", err->message);
}

/* Steps `rest` past the next field called `name`, and returns its value. NULL is no field's name.
 */
static bytes next_named(bytes *rest, const char *name)
{
    while (rest->size > 0) {
        const char *key = rest->data;
        size_t value_at = strnlen(key, rest->size) + 1 + 4;
        if (value_at >= rest->size)
            break;
        bytes value = {key + value_at, wire_load_u32(key + value_at - 4)};
        if (value.size >= rest->size - value_at || value.data[value.size] != '\0')
            break;

        size_t whole = value_at + value.size + 1;
        *rest = (bytes){key + whole, rest->size - whole};
        if (name && strcmp(key, name) == 0)
            return value;
    }
    return (bytes){0};
}

bytes fields_get(bytes fields, const char *name)
{
    return next_named(&fields, name);
}

const char *fields_text(bytes fields, const char *name)
{
    return fields_get(fields, name).data;
}

uint64_t fields_number(bytes fields, const char *name)
{
    const char *digits = fields_text(fields, name);
    return digits ? strtoull(digits, NULL, 10) : 0;
}

void fields_list(strlist *out, bytes fields, const char *name)
{
    for (bytes value; (value = next_named(&fields, name)).data;)
        strlist_add(out, value.data);
}

bool fields_are_whole(bytes fields)
{
    next_named(&fields, NULL);
    return fields.size == 0;
}

bool fields_check(bytes fields, error *err)
{
    const char *code = fields_text(fields, "error"), *message = fields_text(fields, "message");
    return !code || fail(err, error_code_from_name(code), "%s", message ? message : code);
}
