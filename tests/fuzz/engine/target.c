/* What the Docker back end reads. The parts are: the engine's answer, an image's name, Docker's
 * config.json, a context's meta.json, and what a credential helper prints. Nothing connects. */
#include "fuzz.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/docker/answer.h"
#include "backend/docker/link.h"
#include "backend/docker/pull.h"
#include "backend/docker/reference.h"
#include "base/host.h"
#include "base/process.h"

enum { HEADER_SIZE = 8, MOST_PIECES = 16 };

static bytes engine_says, helper_says;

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

STAND_IN(bool, engine_find, engine_contact *out, UNUSED engine *e, UNUSED error *err)
{
    static const route unused = {.name = "engine", .complaints = -1};
    *out = (engine_contact){.route = &unused, .api = ENGINE_NEWEST_API};
    return true;
}

static int far_end = -1;

STAND_IN(int, route_connect, UNUSED const route *r)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    far_end = ends[1];
    require(file_write_all(far_end, engine_says) && shutdown(far_end, SHUT_WR) == 0);
    return ends[0];
}

/* All that follows the head is left for the stream's reader. */
static void check_upgrade(void)
{
    error err;
    autoclose int fd =
        engine_open_stream(NULL, &(engine_request){.method = "POST", .path = "/"}, &err);
    scoped(buffer) rest = {0};
    if (fd >= 0) {
        const char *end = memmem(engine_says.data, engine_says.size, "\r\n\r\n", 4);
        require(end && file_read_fd(&rest, fd, "the stream", MIB, &err));
        require(
            bytes_equal(buffer_bytes(&rest),
                        (bytes){end + 4, engine_says.size - (size_t)(end + 4 - engine_says.data)}));
    } else {
        require(!strpbrk(err.message, "\r\n"));
    }
    close_fd(&far_end);
}

/* Hands the answer over as libcurl does: the head by lines, and the body in pieces. */
static bool read_answer(const engine_request *request, size_t piece_size, error *err)
{
    scoped(answer) a = {0};
    bytes rest = engine_says;
    for (bool in_head = true; rest.size > 0;) {
        const char *end = in_head ? memchr(rest.data, '\n', rest.size) : NULL;
        bytes piece = {rest.data, end ? (size_t)(end + 1 - rest.data) : MIN(rest.size, piece_size)};
        rest = (bytes){rest.data + piece.size, rest.size - piece.size};
        if (end)
            answer_take_header(&a, piece);
        else if (!answer_take_body(&a, request, piece, err))
            return false;
        in_head = end && piece.size > strlen("\r\n");
    }
    require(a.api >= 0 && a.api <= ENGINE_NEWEST_API);
    owned(cJSON) *body = answer_finish(&a, request, err);
    return body != NULL;
}

STAND_IN(bool, engine_tell, UNUSED engine *e, const engine_request *request, error *err)
{
    require(!strpbrk(request->path, " #\r\n") && !strpbrk(request->header, "\r\n"));
    error in_pieces;
    bool succeeded = read_answer(request, SIZE_MAX, err);
    require(succeeded == read_answer(request, 3, &in_pieces));
    require(succeeded || text_equal(err->message, in_pieces.message));
    return succeeded;
}

/* No process has this PID. */
STAND_IN(bool, process_spawn, pid_t *out, const process_spec *spec, UNUSED error *err)
{
    *out = INT_MAX;
    return file_write_all(spec->fds[STDOUT_FILENO], helper_says);
}

STAND_IN(int, process_wait, UNUSED pid_t pid)
{
    return helper_says.size == 0 || *helper_says.data != '{';
}

static void check_pull(const char *name)
{
    error err;
    if (!pull_image(NULL, name, fuzz_folder(), NULL, &err))
        require(err.code == ERROR_IMAGE || err.code == ERROR_DISK_FULL);
}

/* A context's address is read as DOCKER_HOST is. */
static void check_route(void)
{
    unsetenv("DOCKER_HOST");
    unsetenv("DOCKER_CONTEXT");
    setenv("DOCKER_CONFIG", fuzz_folder(), true);
    error err;
    scoped(endpoint) place = {0};
    owned(route) *r =
        endpoint_resolve(&place, &err) && place.url ? route_parse(&place, &err) : NULL;
    if (!r || r->kind == ROUTE_UNIX)
        return;
    const char *const parts[] = {r->host, r->port, r->user, r->path};
    for (size_t i = 0; i < COUNT(parts); i++)
        require(!parts[i] || (*parts[i] != '-' && !strpbrk(parts[i], " \t\r\n$`;&|<>()'\"\\%")));
    require(r->kind == ROUTE_SSH || host_is_loopback(r->host));
}

void fuzz(bytes input)
{
    engine_says = fuzz_part(&input);
    bytes given_name = fuzz_part(&input);
    autofree char *name = xstrndup(given_name.data, given_name.size);
    fuzz_write("config.json", fuzz_part(&input));
    fuzz_write("contexts/meta/any/meta.json", fuzz_part(&input));
    helper_says = input;

    error err;
    check_stream(engine_says);
    check_upgrade();
    read_answer(&(engine_request){0}, SIZE_MAX, &err);
    check_reference(name);
    check_pull(name);
    check_route();
}
