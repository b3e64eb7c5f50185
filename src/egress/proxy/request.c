#include "egress/proxy/request.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { LENGTH_MOST_DIGITS = 18 };

static size_t token_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (text[length] && strchr("!#$%&'*+-.^_`|~", text[length])))
        length++;
    return length;
}

static bool has_controls(bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (iscntrl((unsigned char)line.data[i]) && line.data[i] != '\t')
            return true;
    return false;
}

size_t request_head_size(bytes input, size_t searched)
{
    /* A head with bare line feeds ends too, so that it gets its refusal without a wait. */
    for (size_t i = searched ? searched : 1; i < input.size; i++)
        if (input.data[i] == '\n' &&
            (input.data[i - 1] == '\n' ||
             (i >= 2 && input.data[i - 1] == '\r' && input.data[i - 2] == '\n')))
            return i + 1;
    return 0;
}

static bool parse_request_line(request *out, const char *line, error *err)
{
    size_t method_length = token_length(line);
    if (method_length == 0 || line[method_length] != ' ')
        return fail(err, ERROR_PROTOCOL, "it does not start with a method");
    const char *target = line + method_length + 1;
    const char *version = target + strcspn(target, " \t#");
    out->http_1_0 = text_equal(version, " HTTP/1.0");
    if (version == target || !(out->http_1_0 || text_equal(version, " HTTP/1.1")))
        return fail(err, ERROR_PROTOCOL, "its first line is not METHOD TARGET HTTP/1.1");
    out->method = xstrndup(line, method_length);
    out->target = xstrndup(target, (size_t)(version - target));
    return true;
}

static bool parse_header(request *out, const char *line, error *err)
{
    size_t name_length = token_length(line);
    if (name_length == 0 || line[name_length] != ':')
        return fail(err, ERROR_PROTOCOL, "a header is not NAME: VALUE on one line");
    if (out->headers.count == REQUEST_MOST_HEADERS)
        return fail(err, ERROR_TOO_LARGE, "it has more than %d headers", REQUEST_MOST_HEADERS);

    const char *value = line + name_length + 1;
    value += strspn(value, " \t");
    size_t length = strlen(value);
    while (length > 0 && isblank((unsigned char)value[length - 1]))
        length--;
    strlist_adopt(&out->headers, xformat("%.*s: %.*s", (int)name_length, line, (int)length, value));
    return true;
}

static bool check_single(const request *r, const char *name, error *err)
{
    size_t count = 0;
    strlist_each (header, &r->headers)
        count += header_is(header, name);
    return count <= 1 || fail(err, ERROR_PROTOCOL, "it has more than one %s", name);
}

static bool parse_framing(request *r, error *err)
{
    const char *coding = request_header(r, "Transfer-Encoding");
    const char *length = request_header(r, "Content-Length");
    if (coding) {
        r->framing = BODY_CHUNKED;
        return (!length && !r->http_1_0 && strcasecmp(coding, "chunked") == 0) ||
               fail(err, ERROR_PROTOCOL,
                    "Transfer-Encoding must be \"chunked\", in HTTP/1.1, with no Content-Length");
    }
    if (length) {
        size_t digits = strspn(length, "0123456789");
        if (digits == 0 || digits > LENGTH_MOST_DIGITS || length[digits] != '\0')
            return fail(err, ERROR_PROTOCOL, "Content-Length is not a number");
        r->framing = BODY_SIZED;
        r->body_size = strtoull(length, NULL, 10);
    }
    return true;
}

bool request_parse(request *out, bytes head, error *err)
{
    *out = (request){0};
    for (;;) {
        const char *end = memmem(head.data, head.size, "\r\n", 2);
        size_t size = end ? (size_t)(end - head.data) : 0;
        if (!end || has_controls((bytes){head.data, size}))
            return fail(err, ERROR_PROTOCOL, "a line has a control character, or no CRLF");
        if (size == 0 && out->method)
            break;
        autofree char *line = xstrndup(head.data, size);
        if (!(out->method ? parse_header(out, line, err) : parse_request_line(out, line, err)))
            return false;
        head = (bytes){end + 2, head.size - size - 2};
    }
    return check_single(out, "Host", err) && check_single(out, "Content-Length", err) &&
           check_single(out, "Transfer-Encoding", err) && parse_framing(out, err);
}

void request_free(request *r)
{
    free(r->method);
    free(r->target);
    strlist_free(&r->headers);
}

const char *request_header(const request *r, const char *name)
{
    strlist_each (header, &r->headers)
        if (header_is(header, name))
            return header + strlen(name) + strlen(": ");
    return NULL;
}

bool header_is(const char *header, const char *name)
{
    size_t length = strcspn(name, ":");
    return strncasecmp(header, name, length) == 0 && header[length] == ':';
}

bool header_is_one_of(const char *header, const char *const *names)
{
    for (; *names; names++)
        if (header_is(header, *names))
            return true;
    return false;
}
