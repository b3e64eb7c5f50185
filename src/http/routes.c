#include "http/routes.h"

#include <string.h>

#include "base/text.h"

static bool handle_health(request *r, error *err)
{
    (void)err;
    owned(cJSON) *health = cJSON_CreateObject();
    json_set_text(health, "status", "ok");
    reply_json(r, health);
    return true;
}

// clang-format off
static const route routes[] = {
    {"POST", "/v1/exec", "exec", handle_exec, FOR_A_RUN, BODY_IN_MEMORY, {0}, 0},
    {"GET", "/v1/sessions", "listSessions", handle_list_sessions, FOR_TENANTS, BODY_IGNORED,
     {0}, 0},
    {"DELETE", "/v1/sessions", "deleteSession", handle_delete_session, FOR_TENANTS, BODY_IGNORED,
     {"session"}, 1},
    {"PUT", "/v1/file", "putFile", handle_put_file, FOR_A_RUN, BODY_SPOOLED,
     {"session", "path", "profile"}, 2},
    {"GET", "/v1/file", "getFile", handle_get_file, FOR_A_RUN, BODY_IGNORED,
     {"session", "path"}, 2},
    {"GET", "/v1/files", "listFiles", handle_list_files, FOR_A_RUN, BODY_IGNORED,
     {"session", "path", "recursive"}, 1},
    {"GET", "/v1/health", "health", handle_health, FOR_ANYONE, BODY_IGNORED, {0}, 0},
    {"GET", "/metrics", "metrics", handle_metrics, FOR_TENANTS, BODY_IGNORED, {0}, 0},
};
// clang-format on

bool routes_find(request *r, const char *method, const char *path)
{
    scoped(strlist) methods = {0};
    for (const route *row = routes; row < routes + COUNT(routes); row++) {
        if (!text_equal(row->path, path))
            continue;
        if (text_equal(row->method, method)) {
            r->route = row;
            return true;
        }
        strlist_add(&methods, row->method);
    }
    if (methods.count == 0)
        return reply_refusal(r, MHD_HTTP_NOT_FOUND, "unknown_path",
                             "there is no such path; code goes to POST /v1/exec");

    autofree char *allowed = strlist_join(&methods, ", ");
    autofree char *message = xformat("this path takes %s", allowed);
    reply_refusal(r, MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed", message);
    MHD_add_response_header(r->reply, MHD_HTTP_HEADER_ALLOW, allowed);
    return false;
}

static bool add_parameter(request *r, bytes name, bytes value, error *err)
{
    const char *known = NULL;
    for (size_t i = 0; i < COUNT(r->route->parameters) && r->route->parameters[i]; i++)
        if (bytes_equal(name, bytes_of(r->route->parameters[i])))
            known = r->route->parameters[i];
    if (!known)
        return fail(err, ERROR_USAGE, "%s %s takes no parameter \"%.60s\"", r->route->method,
                    r->route->path, name.data);
    if (json_get(r->query, known))
        return fail(err, ERROR_USAGE, "the parameter \"%s\" is given twice", known);
    if (!value.data || strlen(value.data) != value.size)
        return fail(err, ERROR_USAGE, "the parameter \"%s\" needs a value with no NUL", known);
    json_set(r->query, known, cJSON_CreateString(value.data));
    return true;
}

typedef struct {
    request *request;
    error *err;
    bool valid;
} query_reader;

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                    size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    query_reader *q = context;
    q->valid =
        add_parameter(q->request, (bytes){name, name_size}, (bytes){value, value_size}, q->err);
    return q->valid ? MHD_YES : MHD_NO;
}

bool routes_read_query(request *r, error *err)
{
    query_reader q = {r, err, true};
    r->query = cJSON_CreateObject();
    MHD_get_connection_values_n(r->connection, MHD_GET_ARGUMENT_KIND, on_parameter, &q);
    for (size_t i = 0; q.valid && i < r->route->required; i++) {
        const char *name = r->route->parameters[i];
        if (bytes_of(json_string(r->query, name)).size == 0)
            return fail(err, ERROR_USAGE, "the parameter \"%s\" is missing", name);
    }
    return q.valid;
}
