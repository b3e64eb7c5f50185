/* Sessions and their files. A file passes through a spool on disk, so memory stays flat, a slow
 * client holds no sandbox, and a failure is known before the status is sent. */
#include <strings.h>
#include <unistd.h>

#include "base/result.h"
#include "client/copy.h"
#include "http/brokers.h"
#include "http/routes.h"

static cJSON *order_for(const request *r, const char *op)
{
    cJSON *order = brokers_request(op, r->tenant->name, json_string(r->query, "session"));
    json_set(order, "path", cJSON_Duplicate(json_get(r->query, "path"), false));
    return order;
}

/* Replies with the members of `result` that `keys` names. */
static bool reply_members(request *r, cJSON *result, const char *const *keys, error *err)
{
    if (!result_check(result, err))
        return false;
    owned(cJSON) *body = cJSON_CreateObject();
    for (; *keys; keys++)
        json_set(body, *keys, cJSON_DetachItemFromObjectCaseSensitive(result, *keys));
    reply_json(r, body);
    return true;
}

static bool reply_done(request *r, const cJSON *result, error *err)
{
    if (!result_check(result, err))
        return false;
    reply_empty(r);
    return true;
}

bool handle_list_sessions(request *r, error *err)
{
    owned(cJSON) *order = order_for(r, "session.ls");
    owned(cJSON) *result = request_perform(r, (client_call){.request = order});
    return reply_members(r, result, (const char *const[]){"sessions", NULL}, err);
}

bool handle_delete_session(request *r, error *err)
{
    owned(cJSON) *order = order_for(r, "session.rm");
    owned(cJSON) *result = request_perform(r, (client_call){.request = order});
    ledger_doubt(&r->tenant->ledger);
    return reply_done(r, result, err);
}

bool handle_put_file(request *r, error *err)
{
    const char *path = copy_file_name(json_string(r->query, "path"), err);
    if (!path)
        return false;

    owned(cJSON) *order = order_for(r, "put");
    scoped(booking) place = {0};
    if (!request_book(&place, r, order, json_string(r->query, "profile"), r->body_size, err))
        return false;

    owned(tree_source) *file = tree_source_new();
    lseek(r->spool, 0, SEEK_SET);
    tree_source_add_stream(file, path, take_fd(&r->spool));
    owned(cJSON) *result = request_perform(r, (client_call){.request = order, .inputs = file});
    ledger_settle(&place, result);
    return reply_done(r, result, err);
}

bool handle_get_file(request *r, error *err)
{
    if (!request_open_spool(r, err))
        return false;
    owned(cJSON) *order = order_for(r, "get");
    json_set_text(order, "as", "file");
    json_set_bool(order, "file_only", true);
    owned(tree_sink) *file = tree_sink_new_stream(r->spool);
    owned(cJSON) *result = request_perform(r, (client_call){.request = order, .outputs = file});
    if (!result_check(result, err))
        return false;

    uint64_t size = (uint64_t)lseek(r->spool, 0, SEEK_CUR);
    reply_with(r, MHD_HTTP_OK, "application/octet-stream",
               MHD_create_response_from_fd64(size, take_fd(&r->spool)));
    return true;
}

bool handle_list_files(request *r, error *err)
{
    const char *recursive = json_string(r->query, "recursive");
    bool deep = recursive && strcasecmp(recursive, "true") == 0;
    if (recursive && !deep && strcasecmp(recursive, "false") != 0)
        return fail(err, ERROR_USAGE, "the parameter \"recursive\" is true or false");

    owned(cJSON) *order = order_for(r, "list");
    json_set_bool(order, "recursive", deep);
    owned(cJSON) *result = request_perform(r, (client_call){.request = order});
    return reply_members(r, result, (const char *const[]){"entries", "entries_truncated", NULL},
                         err);
}
