/* What passes between ctrun and Docker: the attach stream, and the names of images. */
#include "fuzz.h"

#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/docker/link.h"
#include "backend/docker/reference.h"

enum { HEADER_SIZE = 8, MOST_PIECES = 16 };

/* The format, read with the whole stream in hand. */
static void extract_stdout(buffer *out, bytes stream)
{
    for (size_t at = 0; at + HEADER_SIZE <= stream.size;) {
        const unsigned char *header = (const unsigned char *)stream.data + at;
        size_t size = (size_t)header[4] << 24 | header[5] << 16 | header[6] << 8 | header[7];
        at += HEADER_SIZE;
        if (header[0] == STDOUT_FILENO)
            buffer_append(out, stream.data + at, MIN(size, stream.size - at));
        at += size;
    }
}

/* Each packet is one read, and the input's own bytes choose where it is cut. */
static int send_in_pieces(bytes stream)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    for (size_t at = 0, count = 1; at < stream.size; count++) {
        size_t size = stream.size - at;
        if (count < MOST_PIECES)
            size = MIN(size, 1U + (unsigned char)stream.data[stream.size - count] % 32);
        require(write(ends[1], stream.data + at, size) == (ssize_t)size);
        at += size;
    }
    close(ends[1]);
    return ends[0];
}

static void check_stream(bytes stream)
{
    scoped(buffer) expected = {0}, found = {0};
    extract_stdout(&expected, stream);

    error err;
    guest_link *link = link_new(send_in_pieces(stream), "id");
    for (size_t before = 0; link->read(link, &found, &err); before = found.size)
        require(found.size > before);
    link->close(link);
    require(err.code == ERROR_SANDBOX_LOST && *err.message);
    require(bytes_equal(buffer_bytes(&found), buffer_bytes(&expected)));
}

/* A name that passes goes into the path of a URL as it is. */
static void check_reference(const char *text)
{
    error err;
    scoped(reference) r = {0};
    if (!reference_parse(&r, text, &err))
        return;
    autofree char *path = xformat("/%s/", text);
    require(!strpbrk(text, "?#%&\\ \t\r\n") && !strstr(path, "/.") && !strstr(path, "//"));
    require(text_starts_with(text, r.repository) && *r.version && *r.registry);
}

void fuzz(bytes input)
{
    check_stream(input);
    autofree char *text = xstrndup(input.data, input.size);
    check_reference(text);
}
