#include "egress/proxy/body.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

enum { LINE_MOST_SIZE = 4 * KIB, SIZE_MOST_DIGITS = 15 };

body_reader body_open(proxy *source, const request *r)
{
    return (body_reader){.source = source,
                         .left = r->body_size,
                         .chunks = r->framing == BODY_CHUNKED ? CHUNKS_FIRST : CHUNKS_DONE};
}

/* The line, less its CRLF, lasts until the next read. */
static bool read_line(bytes *out, proxy *source)
{
    buffer *input = &source->input;
    const char *end;
    while (!(end = memchr(buffer_text(input), '\n', MIN(input->size, LINE_MOST_SIZE))))
        if (input->size >= LINE_MOST_SIZE || !proxy_read(source, NO_DEADLINE))
            return false;
    if (end == input->data || end[-1] != '\r')
        return false;
    *out = (bytes){input->data, (size_t)(end - 1 - input->data)};
    buffer_consume(input, out->size + 2);
    return true;
}

/* Chunk extensions and trailers are dropped. */
static bool start_chunk(body_reader *body)
{
    bytes line;
    if (body->chunks == CHUNKS_LATER && !(read_line(&line, body->source) && line.size == 0))
        return false;
    if (!read_line(&line, body->source))
        return false;
    autofree char *text = xstrndup(line.data, line.size);
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (digits == 0 || digits > SIZE_MOST_DIGITS || (digits < line.size && text[digits] != ';'))
        return false;
    body->left = strtoull(text, NULL, 16);
    body->chunks = body->left ? CHUNKS_LATER : CHUNKS_DONE;
    return true;
}

ssize_t body_read(body_reader *body, char *into, size_t most)
{
    if (body->left == 0 && body->chunks != CHUNKS_DONE && !start_chunk(body))
        return -1;
    if (body->left == 0)
        return 0;

    buffer *input = &body->source->input;
    if (input->size == 0 && !proxy_read(body->source, NO_DEADLINE))
        return -1;
    size_t size = MIN(MIN(most, input->size), body->left);
    memcpy(into, input->data, size);
    buffer_consume(input, size);
    body->left -= size;
    return (ssize_t)size;
}
