#include "backend/docker/engine_errors.h"

#include <errno.h>
#include <string.h>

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

bool engine_fail_as_told(error *err, long status, const char *message)
{
    if (strcasestr(message, "no space left on device") || strcasestr(message, "quota exceeded"))
        return fail(err, ERROR_DISK_FULL,
                    "the container engine's disk is full (%.600s); make room, for instance with "
                    "`docker system prune`",
                    message);
    return fail(err, status == 404 ? ERROR_NOT_FOUND : ERROR_ENGINE, "the engine says: %.600s",
                message);
}
