/* A list that owns its strings. `{0}` is an empty one. Once it has an item, `items` ends in NULL
 * and can serve as argv or envp. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

typedef struct {
    char **items;
    size_t count;
} strlist;

#define strlist_each(item, list)                                                                 \
    for (const char *item, **at_ = (const char **)(list)->items; at_ && ((item) = *at_) != NULL; \
         at_++)

void strlist_free(strlist *list);
void strlist_add(strlist *list, const char *text);
/* The list takes over `text`. */
void strlist_adopt(strlist *list, char *text);
void strlist_extend(strlist *list, const strlist *more);
void strlist_remove(strlist *list, size_t index);
bool strlist_has(const strlist *list, const char *text);
/* Whether `text` matches one of the list's fnmatch(3) patterns. */
bool strlist_matches(const strlist *patterns, const char *text);
void strlist_sort(strlist *list);
/* The caller frees the result. */
char *strlist_join(const strlist *list, const char *separator);

/* For lists of NAME=VALUE. Setting replaces an earlier value. */
void strlist_set(strlist *env, const char *name, const char *value);
void strlist_merge(strlist *env, const strlist *overrides);
const char *strlist_get(const strlist *env, const char *name);
