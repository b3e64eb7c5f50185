/* A YAML file as a tree that remembers its lines. Only the plain part of YAML is accepted: one
 * document, keys that are text and unique, no aliases and no tags. */
#pragma once

#include "base/embed.h"
#include "base/json.h"

enum { DOCUMENT_MOST_BYTES = 256 * KIB, DOCUMENT_MOST_DEPTH = 16, DOCUMENT_MOST_ENTRIES = 1024 };

typedef enum { NODE_EMPTY, NODE_TEXT, NODE_LIST, NODE_MAP } node_kind;

typedef struct node node;
struct node {
    node_kind kind;
    size_t line; /* from 1; in a map, that of the key */
    char *key;   /* in a map */
    char *text;  /* numbers and booleans are text too */
    node *children;
    size_t count;
};

#define node_each(child, parent)                 \
    for (const node *child = (parent)->children; \
         child && child < (parent)->children + (parent)->count; child++)

/* A map's entry, whatever the case of its key, or NULL. `map` may be NULL. */
const node *node_get(const node *map, const char *key);

typedef struct {
    char *name;      /* for messages: usually the path */
    error_code code; /* that its faults are reported with */
    node root;
} document;

bool document_parse(document *out, const char *name, bytes text, error_code code, error *err);
bool document_read(document *out, const char *path, error_code code, error *err);
void document_free(document *d);

/* Sets `*path_out`, which the caller frees, to `folder`/`stem`.yaml or .yml, or to NULL if there is
 * neither. Letter case does not matter, since a Config.yaml that went unread would lose its
 * ceiling. A link that leads nowhere counts as a file, so that reading it fails. */
bool document_find(char **path_out, const char *folder, const char *stem, error_code code,
                   error *err);

/* The same for a name that the user chose, where only the extension may be in any case. */
bool document_find_exactly(char **path_out, const char *folder, const char *stem, error_code code,
                           error *err);
/* Whether `text` is ".yaml" or ".yml", in any case. */
bool document_is_extension(const char *text);
/* Parses files that are part of the program. The array ends in a document with no name. */
document *document_parse_embedded(const embedded_file *table, error_code code);

/* Puts the file and the line of `at` in front of the message that `err` holds. */
bool document_blame(const document *d, const node *at, error *err);

/* `value` as YAML. The caller frees it. */
char *document_format(const cJSON *value);
