#include "http/intake.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/units.h"
#include "http/routes.h"

enum { SPARE_CONNECTIONS = 16, BODIES_IN_MEMORY = 2 };
#define MOST_READ_FROM_STRANGERS MIB

static const char *header(const request *r, const char *name)
{
    const char *value = MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static uint64_t declared_size(const request *r)
{
    return strtoull(header(r, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10);
}

static bool authenticate(request *r, error *err)
{
    const char *value = header(r, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *token = strncasecmp(value, "Bearer ", 7) == 0 ? strrchr(value, ' ') + 1 : "";
    r->tenant = tenants_identify(&r->grant, token, err);
    if (!r->tenant && err->code == ERROR_DENIED) {
        reply_refusal(r, MHD_HTTP_UNAUTHORIZED, "unauthorized", err->message);
        MHD_add_response_header(r->reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    }
    return r->tenant != NULL;
}

static bool refuse_as_too_many(request *r, const char *what, uint64_t most)
{
    autofree char *message =
        xformat("this token may have %" PRIu64 " %s at once; wait for one to end", most, what);
    return reply_retry_after(r, 1, "too_many_runs", message);
}

static bool take_share(request *r)
{
    tenant *t = r->tenant;
    unsigned wait = tenant_pace(t, r->grant.rate);
    if (wait > 0) {
        autofree char *message =
            xformat("this token may make %" PRIu64 " requests in %s; slow down",
                    r->grant.rate.count, format_duration(r->grant.rate.period_ms).text);
        return reply_retry_after(r, wait, "rate_limited", message);
    }
    if (r->route->access == FOR_A_RUN && !tenant_take(t, &t->runs, &r->runs, 1, r->grant.runs))
        return refuse_as_too_many(r, "runs or transfers", r->grant.runs);

    size_t connections = 2 * r->grant.runs + SPARE_CONNECTIONS;
    return peer_claim(r->peer, t, connections) || refuse_as_too_many(r, "requests", connections);
}

static bool check_size(const request *r, uint64_t size, error *err)
{
    return size <= r->limits->most_body ||
           fail(err, ERROR_TOO_LARGE, "the body is larger than the limit of %s",
                format_size(r->limits->most_body).text);
}

/* A step that fails has either made its own reply or filled `err`. */
static void give_up(request *r, const error *err)
{
    if (!r->reply)
        reply_error(r, err);
    request_finish_work(r);
    close_fd(&r->spool);
}

void intake_admit(request *r, const char *method, const char *path)
{
    error err;
    if (!routes_find(r, method, path))
        return;
    bool admitted = (r->route->access == FOR_ANYONE || (authenticate(r, &err) && take_share(r))) &&
                    routes_read_query(r, &err) && check_size(r, declared_size(r), &err) &&
                    (r->route->body != BODY_SPOOLED || request_open_spool(r, &err));
    if (!admitted)
        give_up(r, &err);
    peer_allow(r->peer, r->limits->transfer_ms);
}

static bool hold_in_memory(request *r, bytes piece)
{
    tenant *t = r->tenant;
    uint64_t most = BODIES_IN_MEMORY * r->limits->most_body;
    if (!tenant_take(t, &t->body_bytes, &r->body_bytes, piece.size, most))
        return refuse_as_too_many(r, "bodies of the largest size", BODIES_IN_MEMORY);
    buffer_append(&r->body, piece.data, piece.size);
    return true;
}

static bool keep(request *r, bytes piece, error *err)
{
    if (r->route->body == BODY_SPOOLED)
        return file_write_all(r->spool, piece) ||
               fail_errno(err, ERROR_IO, "the service cannot hold the file");
    return r->route->body == BODY_IGNORED || hold_in_memory(r, piece);
}

void intake_receive(request *r, bytes piece)
{
    error err;
    r->body_size += piece.size;
    if (!r->reply && !(check_size(r, r->body_size, &err) && keep(r, piece, &err)))
        give_up(r, &err);

    /* The library cannot answer in the middle of a body, and one in chunks may never end. */
    uint64_t most_read = r->tenant ? 2 * r->limits->most_body : 0;
    if (r->body_size > most_read + MOST_READ_FROM_STRANGERS)
        peer_cut(r->peer);
}

void intake_handle(request *r)
{
    error err;
    peer_allow(r->peer, 0);
    if (!r->route->handle(r, &err))
        reply_error(r, &err);
    if (!r->has_writer)
        request_finish_work(r);
    peer_allow(r->peer, r->limits->transfer_ms);
}

bool intake_answers_early(const request *r)
{
    return *header(r, MHD_HTTP_HEADER_EXPECT) ||
           declared_size(r) > (r->tenant ? r->limits->most_body : MOST_READ_FROM_STRANGERS);
}
