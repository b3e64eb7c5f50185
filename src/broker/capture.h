/* What a result keeps of one stream: all of it up to a limit, and past that its head and tail. */
#pragma once

#include "base/json.h"

typedef struct {
    size_t limit;
    uint64_t total;
    buffer head, tail;
} capture;

void capture_add(capture *c, bytes data);
/* Sets `name`, `name`_bytes, `name`_truncated and, where the text is not plain, `name`_base64.
 * It uses up what was kept. */
void capture_report(cJSON *result, const char *name, capture *c);
void capture_free(capture *c);
