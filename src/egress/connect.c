/* The broker's end. One ctrun-egress starts with the first connection, forks a worker for each,
 * and exits when the broker does. */
#include <ctype.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/sockets.h"
#include "egress/egress.h"
#include "egress/handover.h"

static struct {
    pthread_mutex_t lock;
    int control;
    pid_t pid;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER, .control = -1};

/* The rest of the broker's environment may hold secrets, or a proxy that would do the resolving. */
static const char *const inherited_variables[] = {
    "SSL_CERT_FILE", "SSL_CERT_DIR", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS",
};

static bool open_pair(int *ours, int *theirs, int type, error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, ERROR_OVERLOADED, "cannot open a socket to the proxy");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

static bool start_server(error *err)
{
    scoped(strlist) env = {0};
    strlist_set(&env, "LC_ALL", "C");
    for (size_t i = 0; i < COUNT(inherited_variables); i++) {
        const char *value = getenv(inherited_variables[i]);
        if (value && *value)
            strlist_set(&env, inherited_variables[i], value);
    }

    autoclose int ours = -1, theirs = -1;
    if (!open_pair(&ours, &theirs, SOCK_SEQPACKET, err))
        return false;
    autofree char *program = paths_program("ctrun-egress");
    process_spec spec = {.argv = (char *[]){program, NULL},
                         .env = env.items,
                         .fds = (int[]){theirs, -1, -1},
                         .fd_count = 3,
                         .own_session = true};
    if (!process_spawn(&server.pid, &spec, err))
        return false;
    server.control = take_fd(&ours);
    return true;
}

static bool send_to_server(const int fds[HANDOVER_COUNT])
{
    return socket_send_fds(server.control, (bytes){"", 1}, fds, HANDOVER_COUNT) == 1;
}

static bool hand_over(const int fds[HANDOVER_COUNT], error *err)
{
    LOCKED(&server.lock);
    if (server.control >= 0) {
        if (send_to_server(fds))
            return true;
        if (errno != EPIPE && errno != ECONNRESET)
            return fail_errno(err, ERROR_OVERLOADED, "cannot pass a connection to the proxy");
        close_fd(&server.control);
        process_wait(server.pid);
    }
    return start_server(err) &&
           (send_to_server(fds) || fail_errno(err, ERROR_IO, "the proxy has gone"));
}

static bool route_check(const egress_route *route, error *err)
{
    if (!egress_route_url_check(route->url, err))
        return false;
    if (!route->key || !*route->key)
        return fail(err, ERROR_PROFILE, "its key is empty");
    for (const char *c = route->header; *c; c++)
        if (iscntrl((unsigned char)*c))
            return fail(err, ERROR_PROFILE, "its key must be one line with no control characters");
    return true;
}

static bool write_rules(int fd, const egress_rules *rules, error *err)
{
    owned(cJSON) *document = cJSON_CreateObject();
    json_set_strings(document, "allow", rules->allow);
    cJSON *routes = cJSON_AddArrayToObject(document, "routes");
    for (size_t i = 0; i < rules->route_count; i++) {
        const egress_route *route = &rules->routes[i];
        if (!route_check(route, err))
            return fail_context(err, "route %s", route->name);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(routes, entry);
        cJSON_AddStringToObject(entry, "name", route->name);
        cJSON_AddStringToObject(entry, "url", route->url);
        cJSON_AddStringToObject(entry, "header", route->header);
        cJSON_AddStringToObject(entry, "key", route->key);
    }
    return (fd >= 0 && json_write_line(fd, document) && lseek(fd, 0, SEEK_SET) == 0) ||
           fail_errno(err, ERROR_OVERLOADED, "cannot pass the rules to the proxy");
}

bool egress_connect(egress_connection *out, const egress_rules *rules, error *err)
{
    autoclose int file = memfd_create("egress-rules", MFD_CLOEXEC);
    autoclose int stream = -1, their_stream = -1, denials = -1, their_denials = -1;
    if (!write_rules(file, rules, err) || !open_pair(&stream, &their_stream, SOCK_STREAM, err) ||
        !open_pair(&denials, &their_denials, SOCK_STREAM, err))
        return false;

    const int fds[] = {[HANDOVER_STREAM] = their_stream,
                       [HANDOVER_DENIALS] = their_denials,
                       [HANDOVER_RULES] = file};
    if (!hand_over(fds, err))
        return false;
    *out = (egress_connection){take_fd(&stream), take_fd(&denials)};
    return true;
}
