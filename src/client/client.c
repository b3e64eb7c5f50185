#include "client/client.h"

#include <poll.h>
#include <string.h>

#include "base/endpoint.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "client/exchange.h"
#include "client/locate.h"

struct client {
    connection connection;
    broker_choice choice;
    pid_t child; /* a private broker */
};

static void hang_up(connection *c)
{
    close_fd(&c->fd);
    buffer_free(&c->in);
    buffer_free(&c->out);
    c->spent = true;
}

static bool dial(client *c, error *err)
{
    int fd = broker_locate(&c->child, c->choice, err);
    c->connection = (connection){.fd = fd, .spent = fd < 0};
    return fd >= 0 &&
           (fd_set_nonblocking(fd) || fail_errno(err, ERROR_BROKER, "cannot reach the broker"));
}

client *client_connect(broker_choice choice, error *err)
{
    owned(client) *c = NEW(client);
    c->choice = choice;
    return dial(c, err) ? take(c) : NULL;
}

void client_close(client *c)
{
    hang_up(&c->connection);
    if (c->child > 0)
        process_wait(c->child);
    free(c);
}

static void set_flag(cJSON *request, const char *key, bool value)
{
    if (value || json_get(request, key))
        json_set_bool(request, key, value);
}

/* The broker has neither this process's variables nor its folder. */
static void set_kubeconfig(cJSON *request)
{
    autofree char *paths = xstrdup(getenv("KUBECONFIG"));
    if (!paths)
        return;
    scoped(strlist) absolute = {0};
    char *rest = NULL;
    for (char *path = strtok_r(paths, ":", &rest); path; path = strtok_r(NULL, ":", &rest))
        strlist_adopt(&absolute, path_absolute(path));
    autofree char *joined = strlist_join(&absolute, ":");
    json_set(request, "kubeconfig", cJSON_CreateString(joined));
}

static bool complete_request(const client_call *call, error *err)
{
    cJSON *request = call->request;
    autofree char *config = paths_config(), *docker_config = endpoint_docker_config();
    json_set(request, "config", cJSON_CreateString(config));
    json_set(request, "docker_config", cJSON_CreateString(docker_config));
    set_kubeconfig(request);
    set_flag(request, "inputs", call->inputs != NULL);
    set_flag(request, "export", call->outputs != NULL);
    set_flag(request, "stream", call->on_output != NULL);
    set_flag(request, "can_ask", call->on_approval != NULL);
    set_flag(request, "stdin", call->relay_stdin || call->stdin_data.size > 0);

    autofree char *text = json_format(request);
    if (call->code.size > WIRE_MOST_CODE)
        return fail(err, ERROR_TOO_LARGE, "the code is larger than the limit of %s",
                    format_size(WIRE_MOST_CODE).text);
    return strlen(text) <= WIRE_MOST_REQUEST ||
           fail(err, ERROR_TOO_LARGE, "the arguments and variables are larger than the limit of %s",
                format_size(WIRE_MOST_REQUEST).text);
}

static bool is_cancelled(const client_call *call)
{
    return call->cancel_fd > 0 && poll(&(struct pollfd){call->cancel_fd, POLLIN, 0}, 1, 0) > 0;
}

cJSON *client_perform(client *c, const client_call *call)
{
    error err;
    if (!complete_request(call, &err))
        return result_from_error(&err);
    cJSON *result = exchange_call(&c->connection, call, &err);

    /* A broker that was on its way out has done nothing about a call that it never answered. */
    if (!result && !c->connection.heard && is_cancelled(call)) {
        fail(&err, ERROR_CANCELLED, "cancelled");
    } else if (!result && !c->connection.heard && c->choice == BROKER_SHARED) {
        hang_up(&c->connection);
        if (dial(c, &err))
            result = exchange_call(&c->connection, call, &err);
    }
    return result ? result : result_from_error(&err);
}

void client_say_notice(void *context, const char *line)
{
    (void)context;
    say("%s", line);
}

bool client_is_usable(const client *c)
{
    return !c->connection.spent;
}

cJSON *client_perform_once(const client_call *call)
{
    error err;
    owned(client) *c = client_connect(BROKER_SHARED, &err);
    return c ? client_perform(c, call) : result_from_error(&err);
}

cJSON *client_request(const char *op)
{
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "op", op);
    return request;
}

void client_request_profile(cJSON *request, const char *reference)
{
    if (!reference)
        return;
    bool is_file = paths_is_profile_file(reference);
    autofree char *real = is_file ? realpath(reference, NULL) : NULL;
    autofree char *resolved = real      ? take(real)
                              : is_file ? path_absolute(reference)
                                        : xstrdup(reference);
    json_set(request, "profile", cJSON_CreateString(resolved));
}

void client_request_override(cJSON *request, const char *key, const char *value)
{
    if (!value)
        return;
    cJSON *list = json_get(request, "overrides");
    autofree char *assignment = xformat("%s=%s", key, value);
    cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(request, "overrides"),
                         cJSON_CreateString(assignment));
}

static bool stop_broker(int fd, error *err)
{
    connection c = {.fd = fd};
    owned(cJSON) *request = client_request("stop");
    owned(cJSON) *result = exchange_call(&c, &(client_call){.request = request}, err);
    while (buffer_read(&c.in, fd, KIB) > 0)
        continue;
    hang_up(&c);
    /* One that says nothing was already on its way out. */
    if (!result && c.heard)
        return fail(err, ERROR_BROKER,
                    "the broker died before it had saved its sessions; `ctrun session ls` starts "
                    "another, which saves them, and then stop that");
    return result_check(result, err);
}

bool client_stop_brokers(size_t *stopped, error *err)
{
    scoped(buffer) found = {0};
    bool all_well = broker_locate_all(&found, err);
    *stopped = found.size / sizeof(int);
    for (size_t i = 0; i < *stopped; i++) {
        error problem;
        if (!stop_broker(((int *)(void *)found.data)[i], &problem)) {
            *err = problem;
            all_well = false;
        }
    }
    return all_well;
}
