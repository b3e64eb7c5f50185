#include "backend/docker/engine_errors.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* Of an engine's message, so that an error has room left for its context and remedy. */
enum { KEPT_START = 200, KEPT_END = 400 };

bool engine_fail_to_connect(error *err, const route *r, int number)
{
    if (number == EMFILE || number == ENFILE)
        return fail(err, ERROR_OVERLOADED, "cannot open a connection to the engine: %s",
                    strerror(number));
    if (number == EACCES || number == EPERM)
        return fail(err, ERROR_ENGINE_ACCESS,
                    "no permission to use the container engine at %s; join its group (sudo usermod "
                    "-aG docker $USER) and log in again, " WITHOUT_ENGINE,
                    r->name);
    return fail(err, ERROR_NO_ENGINE,
                "no container engine answers at %s (%s); start Docker or point DOCKER_HOST at its "
                "socket, " WITHOUT_ENGINE,
                r->name, strerror(number));
}

bool engine_fail_to_hear(error *err, const route *r, const char *cause)
{
    autofree char *complaint = route_take_complaint(r);
    if (complaint)
        return fail(err, ERROR_NO_ENGINE,
                    "cannot reach the container engine at %s (%s); check that `docker info` works, "
                    "with no question asked",
                    r->name, complaint);
    return fail(err, ERROR_NO_ENGINE,
                "the container engine at %s gave no answer (%s); check it with `docker info`, and "
                "restart it if that fails too",
                r->name, cause);
}

/* The cause comes last, and Podman puts a whole step of a build before it. */
static char *one_short_line(const char *message)
{
    size_t size = strlen(message);
    while (size > 0 && isspace((unsigned char)message[size - 1]))
        size--;
    char *line = size <= KEPT_START + KEPT_END ? xstrndup(message, size)
                                               : xformat("%.*s ... %.*s", KEPT_START, message,
                                                         KEPT_END, message + size - KEPT_END);
    for (char *at = line; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    return line;
}

bool engine_fail_as_told(error *err, long status, const char *message)
{
    autofree char *line = one_short_line(message);
    if (strcasestr(message, "no space left on device") || strcasestr(message, "quota exceeded"))
        return fail(err, ERROR_DISK_FULL,
                    "the container engine's disk is full (%s); make room, for instance with "
                    "`docker system prune`",
                    line);
    return fail(err, status == 404 ? ERROR_NOT_FOUND : ERROR_ENGINE, "the engine says: %s", line);
}
