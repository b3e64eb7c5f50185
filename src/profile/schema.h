/* A schema is a table of a struct's fields. From it come the reading of YAML into the struct, with
 * every mistake refused, the struct as JSON, and its release. */
#pragma once

#include <stddef.h>

#include "base/units.h"
#include "profile/document.h"

typedef enum {
    FIELD_TEXT,     /* char *, never empty */
    FIELD_BOOL,     /* bool */
    FIELD_CHOICE,   /* an enum: `least` plus the index in `choices` */
    FIELD_COUNT,    /* uint64_t, as are the next three */
    FIELD_SIZE,     /* in bytes */
    FIELD_DURATION, /* in milliseconds */
    FIELD_CPUS,     /* in thousandths */
    FIELD_LIST,     /* strlist */
    FIELD_ENV,      /* strlist of NAME=VALUE, from a map; a later document adds to it */
    FIELD_RECORDS,  /* a pointer to structs, whose number is a size_t at `count_offset` */
} field_kind;

typedef struct schema schema;

typedef struct {
    const char *key; /* "limits.memory" is `memory` under `limits` */
    field_kind kind;
    size_t offset;
    uint64_t least, most;       /* for a number */
    const char *const *choices; /* ends in NULL */
    /* For a text, or each item of a list. */
    bool (*check)(const char *text, error *err);
    const schema *records; /* whose fields are texts and choices */
    size_t count_offset;
    bool adds; /* a later document adds to the list instead of replacing it */
    bool required;
    bool alternative; /* exactly one of the fields that have this must be given */
    const char *flag; /* the option that sets it, for messages */
    /* For the JSON Schema: what it means, and a pattern for how all that passes `check` begins. */
    const char *help, *prefix;
} field;

enum { SCHEMA_MOST_FIELDS = 48 };

struct schema {
    const field *fields;            /* ends in a row with no key */
    size_t size;                    /* of the struct */
    void (*complete)(void *record); /* fills in the defaults of an entry of a FIELD_RECORDS */
};

/* Who gave a field its value. Only a user's values need their `check`. */
typedef enum { AUTHOR_NOBODY, AUTHOR_DEFAULT, AUTHOR_SHIPPED, AUTHOR_USER } author;

/* One for each row of a schema. */
typedef struct {
    struct origin {
        author author;
        char *place; /* a user's "team.yaml:7" or "--memory"; else NULL */
    } of[SCHEMA_MOST_FIELDS];
} origins;

void origins_set(origins *o, size_t row, author by, const char *place);
void origins_free(origins *o);

typedef struct {
    const document *document;
    author author;
    origins *origins; /* or NULL */
} binding;

/* Reads `map` over what `record` holds already. After a failure, `record` is fit only to free. */
bool schema_bind(void *record, const schema *s, const node *map, const binding *from, error *err);
void schema_free(void *record, const schema *s);
/* For structs of texts and choices. */
bool schema_equal(const void *a, const void *b, const schema *s);
const field *schema_find(const schema *s, const char *key);

/* Quantities are numbers and absent texts null; or, `as_written`, as a document would have them. */
cJSON *schema_to_json(const void *record, const schema *s, bool as_written);

void *field_in(const void *record, const field *f);
bool field_is_number(const field *f);
/* Sets a single value, or adds an item to a list. */
bool field_set(void *record, const field *f, const char *text, error *err);
/* Moves `entry` onto the end of a FIELD_RECORDS, unless that has its equal. */
void field_add_record(void *record, const field *f, void *entry);
/* Moves the items of a list in `from` onto the same list in `record`, less those that it has. */
void field_add_up(void *record, void *from, const field *f);
/* Releases what the field owns. */
void field_clear(void *record, const field *f);
/* As schema_to_json does; NULL where a document would leave the key out. */
cJSON *field_to_json(const void *record, const field *f, bool as_written);
/* A number with its unit, exactly. */
short_text field_format(const field *f, uint64_t number);

/* A `check`. */
bool check_variable_name(const char *name, error *err);
