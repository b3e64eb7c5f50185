/* The head of an HTTP/1 request. Whatever two parsers might read differently is refused. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

enum { REQUEST_MOST_SIZE = 64 * KIB, REQUEST_MOST_HEADERS = 200 };

typedef struct {
    char *method, *target;
    bool http_1_0;
    strlist headers; /* each "Name: value" */
    enum { BODY_NONE, BODY_SIZED, BODY_CHUNKED } framing;
    uint64_t body_size;
} request;

/* How much of `input` is the head, with its blank line; 0 while that is incomplete. An earlier call
 * has seen the first `searched` bytes. */
size_t request_head_size(bytes input, size_t searched);
/* The caller frees `out` after a failure too. */
bool request_parse(request *out, bytes head, error *err);
void request_free(request *r);

/* The value of the first header of that name, or NULL. */
const char *request_header(const request *r, const char *name);

/* Whether the line `header` has the name that `name` starts with, up to any colon. */
bool header_is(const char *header, const char *name);
/* `names` ends in NULL. */
bool header_is_one_of(const char *header, const char *const *names);
