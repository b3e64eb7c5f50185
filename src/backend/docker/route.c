#include "backend/docker/route.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend/docker/route_ssh.h"
#include "backend/docker/route_tcp.h"
#include "base/host.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/sockets.h"
#include "base/text.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { MOST_PATH = sizeof((struct sockaddr_un){0}.sun_path) - 1, RETRY_MS = 100 };

DEFINE_OWNED(CURLU, curl_url_cleanup)

static char *url_part(CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(url, which, &part, CURLU_URLDECODE);
    char *copy = part && !text_equal(part, "/") ? xstrdup(part) : NULL;
    curl_free(part);
    return copy;
}

/* The parts become arguments of ssh, which may hand them to a shell at either end. */
static bool is_inert(const char *part, const char *allowed)
{
    return !part || (*part && *part != '-' && !part[strspn(part, allowed)]);
}

static bool parse_remote(route *r, const endpoint *place, error *err)
{
    owned(CURLU) *url = curl_url();
    curl_url_set(url, CURLUPART_URL, place->url, CURLU_NON_SUPPORT_SCHEME);
    r->name = xstrdup(place->url);
    r->host = url_part(url, CURLUPART_HOST);
    r->port = url_part(url, CURLUPART_PORT);
    r->user = url_part(url, CURLUPART_USER);
    r->path = url_part(url, CURLUPART_PATH);
    autofree char *password = url_part(url, CURLUPART_PASSWORD);

    /* The message leaves the URL out, since it may hold a password. */
    if (!r->host || password || strpbrk(place->url, "?#") || !is_inert(r->host, WORD "[:]") ||
        !is_inert(r->user, WORD "@") || !is_inert(r->path, WORD "/") ||
        (r->kind == ROUTE_TCP && (r->user || r->path)))
        return fail(
            err, ERROR_NO_ENGINE, "%s selects an address that is not of the form %s", place->source,
            r->kind == ROUTE_SSH ? "ssh://[USER@]HOST[:PORT][/SOCKET]" : "tcp://HOST[:PORT]");
    return true;
}

static bool secure_tcp(route *r, const endpoint *place, error *err)
{
    if (!r->port)
        r->port = xstrdup(place->certificates ? "2376" : "2375");
    if (place->certificates)
        r->certificates = xstrdup(place->certificates);
    return r->certificates || host_is_loopback(r->host) ||
           fail(err, ERROR_NO_ENGINE,
                "%s selects %s without TLS, which would send code and files in the clear; set "
                "DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH, or use ssh://",
                place->source, place->url);
}

static bool parse(route *r, const endpoint *place, error *err)
{
    if (text_starts_with(place->url, "ssh://")) {
        r->kind = ROUTE_SSH;
        return parse_remote(r, place, err);
    }
    if (text_starts_with(place->url, "tcp://")) {
        r->kind = ROUTE_TCP;
        return parse_remote(r, place, err) && secure_tcp(r, place, err);
    }
    if (!text_starts_with(place->url, "unix://"))
        return fail(err, ERROR_NO_ENGINE,
                    "%s selects %s; write unix:///PATH, ssh://USER@HOST or tcp://HOST:PORT",
                    place->source, place->url);

    r->name = xstrdup(place->url + strlen("unix://"));
    r->socket = xstrdup(r->name);
    return strlen(r->name) <= MOST_PATH ||
           fail(err, ERROR_NO_ENGINE,
                "the path of the socket that %s selects is over %d bytes; move the socket",
                place->source, MOST_PATH);
}

route *route_parse(const endpoint *place, error *err)
{
    owned(route) *r = NEW(route);
    r->complaints = r->listener = r->door = -1;
    return parse(r, place, err) ? take(r) : NULL;
}

void route_free(route *r)
{
    if (!r)
        return;
    if (r->listener >= 0) {
        shutdown(r->listener, SHUT_RDWR);
        pthread_join(r->doorman, NULL);
    }
    close_fd(&r->listener);
    close_fd(&r->door);
    free(r->name);
    free(r->socket);
    free(r->host);
    free(r->port);
    free(r->user);
    free(r->path);
    free(r->certificates);
    close_fd(&r->complaints);
    free(r);
}

/* The user's other processes can reach the door through /proc, and would control the engine. */
static bool is_from_this_process(int fd)
{
    return socket_peer(fd).pid == getpid();
}

static void *answer_door(void *argument)
{
    const route *r = argument;
    bool (*carry)(const route *, int, error *) = r->kind == ROUTE_SSH ? ssh_carry : tcp_carry;
    for (;;) {
        autoclose int fd = accept4(r->listener, NULL, NULL, SOCK_CLOEXEC);
        error err;
        if (fd < 0 && errno == EINVAL)
            return NULL;
        if (fd < 0)
            poll(NULL, 0, RETRY_MS);
        else if (is_from_this_process(fd) && !carry(r, fd, &err))
            dprintf(r->complaints, "%s\n", err.message);
    }
}

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

/* The door is a file, since libcurl never reuses a connection to an abstract name. It is unlinked
 * at once and reached by a descriptor, so that nothing is left behind. */
static bool make_door(route *r, int folder)
{
    autofree char *path = xformat("/proc/self/fd/%d/%s.door", folder, random_id_new().text);
    struct sockaddr_un address = address_of(path);
    if ((r->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0 ||
        bind(r->listener, (struct sockaddr *)&address, sizeof address) < 0)
        return false;
    r->door = open(path, O_PATH | O_CLOEXEC);
    r->socket = xformat("/proc/self/fd/%d", r->door);
    return unlink(path) == 0 && r->door >= 0 && listen(r->listener, SOMAXCONN) == 0;
}

bool route_open(route *r, error *err)
{
    if (r->kind == ROUTE_UNIX)
        return true;
    autoclose int folder = paths_open_runtime(true, err);
    if (folder < 0)
        return false;
    if ((r->complaints = memfd_create("complaints", MFD_CLOEXEC)) >= 0 &&
        fcntl(r->complaints, F_SETFL, O_APPEND) == 0 && make_door(r, folder) &&
        (errno = pthread_create(&r->doorman, NULL, answer_door, r)) == 0)
        return true;
    close_fd(&r->listener);
    return fail_errno(err, ERROR_OVERLOADED, "cannot set up the way to the engine");
}

int route_connect(const route *r)
{
    struct sockaddr_un address = address_of(r->socket);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Connecting waits while the queue of an engine that hangs is full. */
    struct timeval patience = {.tv_sec = ROUTE_CONNECT_SECONDS};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) < 0)
        return -1;
    return take_fd(&fd);
}

char *route_take_complaint(const route *r)
{
    char tail[400];
    off_t start = MAX(lseek(r->complaints, 0, SEEK_END) - (off_t)sizeof tail, 0);
    ssize_t size = pread(r->complaints, tail, sizeof tail, start);
    while (size > 0 && strchr(".\r\n", tail[size - 1]))
        size--;
    if (size <= 0 || ftruncate(r->complaints, 0) < 0)
        return NULL;
    autofree char *text = xstrndup(tail, (size_t)size);
    const char *last = strrchr(text, '\n');
    return xstrdup(last ? last + 1 : text);
}
