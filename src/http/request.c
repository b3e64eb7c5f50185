#include "http/request.h"

#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/result.h"
#include "base/text.h"
#include "http/brokers.h"

static const char json_type[] = "application/json";

void request_finish_work(request *r)
{
    buffer_free(&r->body);
    if (!r->tenant)
        return;
    tenant_give_back(r->tenant, &r->tenant->runs, &r->runs);
    tenant_give_back(r->tenant, &r->tenant->body_bytes, &r->body_bytes);
}

void request_free(request *r)
{
    close_fd(&r->reply_pipe);
    if (r->has_writer)
        pthread_join(r->writer, NULL);
    request_finish_work(r);
    if (r->reply)
        MHD_destroy_response(r->reply);
    close_fd(&r->spool);
    cJSON_Delete(r->query);
    grant_free(&r->grant);
    free(r);
}

bool request_open_spool(request *r, error *err)
{
    autofree char *state = paths_state();
    r->spool = file_open_spool(state);
    return r->spool >= 0 || fail_errno(err, ERROR_INTERNAL, "the service cannot hold the file");
}

static bool check_profile(const grant *g, const char *name, error *err)
{
    if (strlist_has(&g->profiles, name))
        return true;
    autofree char *allowed = strlist_join(&g->profiles, ", ");
    return fail(err, ERROR_DENIED, "this token may not use the profile \"%.60s\"; it has %s", name,
                allowed);
}

bool request_book(booking *out, request *r, cJSON *order, const char *wanted, uint64_t adding,
                  error *err)
{
    const char *session = json_string(order, "session");
    const char *profile = wanted ? wanted : r->grant.profiles.items[0];
    if (!check_profile(&r->grant, profile, err) ||
        (session &&
         !ledger_book(out, &r->tenant->ledger, &r->grant, session, profile, adding, err)))
        return false;
    if (session && !wanted)
        profile = out->profile;
    json_set_text(order, "profile", profile);
    return check_profile(&r->grant, profile, err);
}

cJSON *request_perform(request *r, client_call call)
{
    error err;
    call.cancel_fd = peer_cancellation(r->peer, &err);
    return call.cancel_fd < 0 ? result_from_error(&err) : brokers_perform(&call);
}

void reply_with(request *r, unsigned status, const char *type, struct MHD_Response *response)
{
    r->status = status;
    r->reply = response;
    if (type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
}

void reply_text(request *r, unsigned status, const char *type, char *text)
{
    reply_with(r, status, type,
               MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE));
}

void reply_json(request *r, const cJSON *value)
{
    reply_text(r, MHD_HTTP_OK, json_type, json_format(value));
}

void reply_empty(request *r)
{
    reply_text(r, MHD_HTTP_NO_CONTENT, NULL, xstrdup(""));
}

static unsigned status_of(error_code code)
{
    switch (code) {
    case ERROR_USAGE:
    case ERROR_LANGUAGE:
    case ERROR_PACKAGES:
    case ERROR_UNSAFE_FILE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_DENIED:
    case ERROR_QUOTA:
    case ERROR_PERMISSION:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_IS_DIRECTORY:
    case ERROR_IO:
    case ERROR_SESSION:
    case ERROR_SESSION_LOST:
    case ERROR_SANDBOX_LOST:
        return MHD_HTTP_CONFLICT;
    case ERROR_TOO_LARGE:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_NO_ENGINE:
    case ERROR_BROKER:
    case ERROR_OVERLOADED:
    case ERROR_SANDBOX_BUSY:
    case ERROR_CANCELLED:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case ERROR_DISK_FULL:
        return MHD_HTTP_INSUFFICIENT_STORAGE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void request_refer_to_operator(const request *r, cJSON *result)
{
    error err;
    if (result_check(result, &err) || !r->tenant)
        return;
    if (status_of(err.code) != MHD_HTTP_INTERNAL_SERVER_ERROR && err.code != ERROR_NO_ENGINE &&
        !text_ends_with(err.message, "`"))
        return;
    say("tenant %s: %s", r->tenant->name, err.message);
    char *remedy = strrchr(err.message, ';');
    if (remedy)
        *remedy = '\0';
    result_set_error(result, &err);
}

void reply_result(request *r, const cJSON *result)
{
    error err;
    unsigned status = result_check(result, &err) ? MHD_HTTP_OK : status_of(err.code);
    reply_text(r, status, json_type, json_format(result));
    if (status != MHD_HTTP_OK && err.code == ERROR_OVERLOADED)
        MHD_add_response_header(r->reply, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

void reply_error(request *r, const error *err)
{
    owned(cJSON) *result = result_from_error(err);
    request_refer_to_operator(r, result);
    reply_result(r, result);
}

bool reply_refusal(request *r, unsigned status, const char *code, const char *message)
{
    error err;
    fail(&err, ERROR_USAGE, "%s", message);
    owned(cJSON) *result = result_from_error(&err);
    json_set_text(json_get(result, "error"), "code", code);
    reply_text(r, status, json_type, json_format(result));
    return false;
}

bool reply_retry_after(request *r, unsigned seconds, const char *code, const char *message)
{
    autofree char *value = xformat("%u", seconds);
    reply_refusal(r, MHD_HTTP_TOO_MANY_REQUESTS, code, message);
    MHD_add_response_header(r->reply, MHD_HTTP_HEADER_RETRY_AFTER, value);
    return false;
}
