/* The layout is that of RFC 8446, sections 4.1.2 and 5.1, and RFC 6066, section 3. */
#include "egress/proxy/hello.h"

enum { CLIENT_HELLO = 1, SERVER_NAME_EXTENSION = 0, HOST_NAME = 0, RANDOM_SIZE = 32 };

/* Reading past the end gives zeros and sets `overrun`, so one check can follow many reads. */
typedef struct {
    bytes rest;
    bool overrun;
} cursor;

static cursor read_bytes(cursor *c, size_t size)
{
    if (c->overrun || size > c->rest.size) {
        *c = (cursor){.overrun = true};
        return *c;
    }
    cursor part = {.rest = {c->rest.data, size}};
    c->rest = (bytes){c->rest.data + size, c->rest.size - size};
    return part;
}

static size_t read_number(cursor *c, size_t width)
{
    bytes digits = read_bytes(c, width).rest;
    size_t number = 0;
    for (size_t i = 0; i < digits.size; i++)
        number = number << 8 | (unsigned char)digits.data[i];
    return number;
}

static cursor read_vector(cursor *c, size_t length_width)
{
    return read_bytes(c, read_number(c, length_width));
}

static bool at_end(const cursor *c)
{
    return !c->overrun && c->rest.size == 0;
}

/* With two names, the server might heed the one that was not checked. */
static bool parse_only_name(destination *name, cursor extension)
{
    cursor list = read_vector(&extension, 2);
    size_t type = read_number(&list, 1);
    cursor host = read_vector(&list, 2);
    return !*name->host && type == HOST_NAME && at_end(&list) && at_end(&extension) &&
           destination_parse(name, host.rest) && name->port == 0;
}

static bool parse_hello(destination *name, cursor hello)
{
    read_bytes(&hello, 2 + RANDOM_SIZE); /* the version comes first */
    read_vector(&hello, 1);              /* session */
    read_vector(&hello, 2);              /* cipher suites */
    read_vector(&hello, 1);              /* compression methods */
    if (at_end(&hello))
        return true;

    cursor extensions = read_vector(&hello, 2);
    while (extensions.rest.size > 0) {
        size_t type = read_number(&extensions, 2);
        cursor extension = read_vector(&extensions, 2);
        if (type == SERVER_NAME_EXTENSION && !parse_only_name(name, extension))
            return false;
    }
    return at_end(&extensions) && at_end(&hello);
}

hello_state hello_server_name(destination *name, bytes records)
{
    *name = (destination){0};
    scoped(buffer) handshake = {0};
    cursor input = {.rest = records};
    for (int count = 0; count < HELLO_MOST_RECORDS; count++) {
        size_t content_type = read_number(&input, 1);
        read_bytes(&input, 2); /* version */
        cursor fragment = read_vector(&input, 2);
        if (input.overrun)
            return records.size < HELLO_MOST_SIZE ? HELLO_INCOMPLETE : HELLO_MALFORMED;
        if (content_type != TLS_HANDSHAKE || fragment.rest.size == 0)
            return HELLO_MALFORMED;
        buffer_append(&handshake, fragment.rest.data, fragment.rest.size);

        cursor message = {.rest = buffer_bytes(&handshake)};
        if (read_number(&message, 1) != CLIENT_HELLO)
            return HELLO_MALFORMED;
        cursor hello = read_vector(&message, 3);
        if (!message.overrun)
            return at_end(&message) && parse_hello(name, hello) ? HELLO_COMPLETE : HELLO_MALFORMED;
    }
    return HELLO_MALFORMED;
}
