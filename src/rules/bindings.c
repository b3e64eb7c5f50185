#include "rules/bindings.h"

#include <search.h>
#include <string.h>

enum { MOST_BINDINGS = 10000 };

static int compare(const void *a, const void *b)
{
    bytes x = ((const binding *)a)->name, y = ((const binding *)b)->name;
    return x.size == y.size ? memcmp(x.data, y.data, x.size) : x.size < y.size ? -1 : 1;
}

static void release(void *item)
{
    binding *b = item;
    free(b->alias);
    buffer_free(&b->value);
    free(b);
}

void bindings_free(bindings *b)
{
    tdestroy(b->tree, release);
    *b = (bindings){0};
}

binding *bindings_find(bindings *b, bytes name)
{
    binding **found = tfind(&(binding){.name = name}, &b->tree, compare);
    return found ? *found : NULL;
}

binding *bindings_add(bindings *b, bytes name)
{
    binding *item = bindings_find(b, name);
    if (item || b->count == MOST_BINDINGS)
        return item;
    item = NEW(binding);
    item->name = name;
    if (!tsearch(item, &b->tree, compare))
        abort();
    b->count++;
    return item;
}
