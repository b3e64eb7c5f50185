#include "backend/docker/answer.h"

#include <string.h>
#include <sys/param.h>

#include "backend/docker/engine_errors.h"
#include "base/text.h"

enum { MOST_BODY = 64 * MIB };

void answer_free(answer *a)
{
    buffer_free(&a->body);
}

void answer_take_header(answer *a, bytes line)
{
    autofree char *text = xstrndup(line.data, line.size);
    if (text_starts_with(text, "HTTP/1."))
        a->status = strtol(strchrnul(text, ' '), NULL, 10);
    else if (strcasestr(text, "Api-Version: 1.") == text)
        a->api = (int)MIN(strtoul(strchr(text, '.') + 1, NULL, 10), ENGINE_NEWEST_API);
    else if (strcasestr(text, "Libpod-Api-Version:") == text)
        a->is_podman = true;
}

bool answer_is_success(const answer *a)
{
    return a->status >= 200 && a->status < 300;
}

/* A stream has its status before the work begins, so a failure is one of its messages. */
static bool deliver_message(answer *a, const engine_request *request, size_t size, error *err)
{
    error ignored;
    owned(cJSON) *message = json_parse((bytes){a->body.data, size}, &ignored);
    buffer_consume(&a->body, size);

    const char *problem = json_string(json_get(message, "errorDetail"), "message");
    if (problem || (problem = json_string(message, "error")))
        return engine_fail_as_told(err, a->status, problem);
    if (message)
        request->on_message(request->context, message);
    return true;
}

bool answer_take_body(answer *a, const engine_request *request, bytes piece, error *err)
{
    buffer_append(&a->body, piece.data, piece.size);
    if (a->body.size > MOST_BODY)
        return fail(err, ERROR_ENGINE, "the engine's answer is too long");
    if (!request->on_message || !answer_is_success(a))
        return true;
    for (const char *end; (end = memchr(buffer_text(&a->body), '\n', a->body.size));)
        if (!deliver_message(a, request, (size_t)(end + 1 - a->body.data), err))
            return false;
    return true;
}

bool answer_fail(const answer *a, error *err)
{
    owned(cJSON) *body = json_parse(buffer_bytes(&a->body), err);
    const char *message = json_string(body, "message"), *text = buffer_text(&a->body);
    autofree char *raw = xformat("HTTP %ld %.*s", a->status, (int)strcspn(text, "\r\n"), text);
    return engine_fail_as_told(err, a->status, message ? message : raw);
}

cJSON *answer_finish(answer *a, const engine_request *request, error *err)
{
    if (!answer_is_success(a)) {
        answer_fail(a, err);
        return NULL;
    }
    if (a->body.size == 0)
        return cJSON_CreateNull();
    /* The last message may lack its line's end. */
    if (request->on_message)
        return deliver_message(a, request, a->body.size, err) ? cJSON_CreateNull() : NULL;

    cJSON *body = json_parse(buffer_bytes(&a->body), err);
    if (!body)
        fail(err, ERROR_ENGINE, "cannot read the engine's answer: %s", err->message);
    return body;
}
