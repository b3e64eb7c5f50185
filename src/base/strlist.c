#include "base/strlist.h"

#include <fnmatch.h>
#include <search.h>
#include <string.h>

#include "base/buffer.h"

void strlist_free(strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (strlist){0};
}

void strlist_adopt(strlist *list, char *text)
{
    /* The capacity doubles whenever the count reaches a power of two. */
    if ((list->count & (list->count - 1)) == 0)
        list->items = xreallocarray(list->items, 2 * list->count + 2, sizeof *list->items);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strlist_add(strlist *list, const char *text)
{
    strlist_adopt(list, xstrdup(text));
}

void strlist_extend(strlist *list, const strlist *more)
{
    strlist_each (item, more)
        strlist_add(list, item);
}

void strlist_remove(strlist *list, size_t index)
{
    free(list->items[index]);
    memmove(list->items + index, list->items + index + 1,
            (list->count-- - index) * sizeof *list->items);
}

bool strlist_has(const strlist *list, const char *text)
{
    strlist_each (item, list)
        if (strcmp(item, text) == 0)
            return true;
    return false;
}

bool strlist_matches(const strlist *patterns, const char *text)
{
    strlist_each (pattern, patterns)
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(strlist *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_items);
}

char *strlist_join(const strlist *list, const char *separator)
{
    buffer joined = {0};
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return buffer_take_text(&joined);
}

static char **find_variable(const strlist *env, const char *name)
{
    size_t size = strcspn(name, "=");
    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->items[i], name, size) == 0 && env->items[i][size] == '=')
            return &env->items[i];
    return NULL;
}

void strlist_set(strlist *env, const char *name, const char *value)
{
    char *assignment = xformat("%s=%s", name, value), **slot = find_variable(env, name);
    if (slot) {
        free(*slot);
        *slot = assignment;
    } else {
        strlist_adopt(env, assignment);
    }
}

static int compare_names(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    size_t size = strcspn(first, "="), other = strcspn(second, "=");
    return size == other ? memcmp(first, second, size) : size < other ? -1 : 1;
}

static void keep_item(__attribute__((unused)) void *item)
{
}

/* A call may bring thousands of variables, so their places are looked up in a tree. */
void strlist_merge(strlist *env, const strlist *overrides)
{
    if (overrides->count == 0)
        return;
    strlist_extend(env, overrides);
    void *places = NULL;
    char **next = env->items;
    for (size_t i = 0; i < env->count; i++) {
        *next = env->items[i];
        char ***place = tsearch(next, &places, compare_names);
        if (!place)
            abort();
        if (*place == next) {
            next++;
        } else {
            free(**place);
            **place = *next;
        }
    }
    tdestroy(places, keep_item);
    *next = NULL;
    env->count = (size_t)(next - env->items);
}

const char *strlist_get(const strlist *env, const char *name)
{
    char **slot = find_variable(env, name);
    return slot ? strchr(*slot, '=') + 1 : NULL;
}
