/* What a script's names stand for, as far as its imports and plain assignments tell. Scopes are not
 * told apart. */
#pragma once

#include "base/buffer.h"

typedef struct {
    bytes name;   /* within the code */
    char *alias;  /* a qualified name, such as "subprocess.run", or NULL */
    buffer value; /* the words of a string or a list; empty if it is not known */
    bool is_list;
} binding;

typedef struct {
    void *tree;
    size_t count;
} bindings;

void bindings_free(bindings *b);
binding *bindings_find(bindings *b, bytes name);
/* Finds the name or adds it. NULL once there are more names than any written script has. */
binding *bindings_add(bindings *b, bytes name);
