/* engine_open_stream: a request whose connection lives on as a stream, which libcurl does not hand
 * over. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "backend/docker/answer.h"
#include "backend/docker/engine_errors.h"
#include "base/file.h"
#include "base/text.h"

enum { MOST_HEADERS = 16 * KIB };

static void set_socket_timeout(int fd, time_t seconds)
{
    struct timeval limit = {.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static bool send_stream_request(int fd, const engine_request *request, int api)
{
    autofree char *json = request->json ? json_format(request->json) : xstrdup("");
    const char *upgrade =
        text_equal(request->method, "POST") ? "Connection: Upgrade\r\nUpgrade: tcp\r\n" : "";
    autofree char *text = xformat("%s /v1.%d%s HTTP/1.1\r\nHost: docker\r\n%s"
                                  "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                  request->method, api, request->path, upgrade, strlen(json), json);
    return send(fd, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

/* A byte at a time, since what follows the headers belongs to the stream's reader. */
static bool read_headers(buffer *out, int fd)
{
    errno = ECONNRESET;
    while (!text_ends_with(buffer_text(out), "\r\n\r\n"))
        if (out->size > MOST_HEADERS || buffer_read(out, fd, 1) != 1)
            return false;
    return true;
}

static bool begin_stream(int fd, const engine_contact *contact, const engine_request *request,
                         error *err)
{
    scoped(buffer) headers = {0};
    if (!send_stream_request(fd, request, contact->api) || !read_headers(&headers, fd))
        return engine_fail_to_hear(err, contact->route,
                                   errno == EAGAIN ? "timed out" : strerror(errno));

    scoped(answer) a = {0};
    answer_take_header(&a, buffer_bytes(&headers));
    if (a.status == 101 || answer_is_success(&a))
        return true;
    /* The reason is short, and is sent with the headers. */
    fd_set_nonblocking(fd);
    buffer_read(&a.body, fd, 4 * KIB);
    return answer_fail(&a, err);
}

int engine_open_stream(engine *e, const engine_request *request, error *err)
{
    engine_contact contact;
    if (!engine_find(&contact, e, err))
        return -1;
    autoclose int fd = route_connect(contact.route);
    if (fd < 0) {
        engine_fail_to_connect(err, contact.route, errno);
        return -1;
    }

    set_socket_timeout(fd, ENGINE_ANSWER_SECONDS);
    if (!begin_stream(fd, &contact, request, err))
        return -1;
    set_socket_timeout(fd, 0);
    return take_fd(&fd);
}
