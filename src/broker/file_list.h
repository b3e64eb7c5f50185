/* A result's `files`: what the call created or changed. */
#pragma once

#include "base/json.h"

typedef struct {
    cJSON *result;
    size_t count, inlined;
} file_list;

/* Appends the fields of RUN that say how much to list, and whether small images come along. */
void file_list_put_request(buffer *out, bool with_images);
/* `changed` is the fields of CHANGED. */
bool file_list_add(file_list *list, bytes changed, error *err);
