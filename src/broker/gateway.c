#include "broker/gateway.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/process.h"
#include "broker/channel.h"
#include "egress/egress.h"

/* Past this many different hosts, a call's denials are no longer recorded one by one. */
enum { MOST_BLOCKED = 100 };

struct grant {
    LIST_ENTRY(grant) link;
    strlist hosts, extra_hosts;
    strlist routes;  /* a name, a URL, a header line and a key for each */
    strlist subject; /* run id, principal, profile and perhaps session */
    strlist blocked;
    bool standing; /* its call has ended */
};

/* One connection on its way through. */
typedef struct passage {
    LIST_ENTRY(passage) link;
    channel *channel;
    egress_connection egress;
    strlist on_loan; /* the hosts that it may be using and that were granted to one call only */
    buffer request, denials;
    bool request_ended, reply_ended;
} passage;

static char *route_key(caller *c, const credential_route *route, error *err)
{
    scoped(buffer) text = {0};
    if (route->key_file && !file_read(&text, route->key_file, 64 * KIB, err)) {
        fail_context(err, "the key of route \"%s\"", route->name);
        return NULL;
    }
    autofree char *value = route->key_file ? NULL : caller_variable(c, route->key_env);
    bytes key = text_skip_bom(value ? bytes_of(value) : buffer_bytes(&text));
    while (key.size > 0 && isspace((unsigned char)key.data[key.size - 1]))
        key.size--;
    if (key.size > 0 && strcspn(key.data, "\r\n") >= key.size)
        return xstrndup(key.data, key.size);
    fail(err, ERROR_USAGE, "route \"%s\" needs its key, on one line, in %s", route->name,
         route->key_file ? route->key_file : route->key_env);
    return NULL;
}

grant *grant_new(strlist *env, caller *c, const profile *p, const strlist *extra_hosts,
                 const audit_subject *subject, error *err)
{
    owned(grant) *g = NEW(grant);
    strlist_extend(&g->hosts, &p->network.allow);
    strlist_extend(&g->extra_hosts, extra_hosts);
    const char *const names[] = {subject->run_id, subject->principal, subject->profile,
                                 subject->session};
    for (size_t i = 0; i < COUNT(names) && names[i]; i++)
        strlist_add(&g->subject, names[i]);

    for (size_t i = 0; i < p->network.route_count; i++) {
        const credential_route *route = &p->network.routes[i];
        autofree char *key = route_key(c, route, err);
        if (!key)
            return NULL;
        strlist_add(&g->routes, route->name);
        strlist_add(&g->routes, route->url);
        strlist_adopt(&g->routes, text_replace(route->header, "{key}", key));
        strlist_add(&g->routes, key);
        autofree char *local = xformat(SANDBOX_PROXY_URL "/%s", route->name);
        if (route->url_env)
            strlist_set(env, route->url_env, local);
    }
    if (grant_is_open(g))
        egress_set_variables(env);
    return take(g);
}

void grant_free(grant *g)
{
    strlist_free(&g->hosts);
    strlist_free(&g->extra_hosts);
    strlist_free(&g->routes);
    strlist_free(&g->subject);
    strlist_free(&g->blocked);
    free(g);
}

bool grant_is_open(const grant *g)
{
    return g->hosts.count > 0 || g->routes.count > 0;
}

static void drop_standing(gateway *gate)
{
    for (grant *g = LIST_FIRST(&gate->grants), *next; g; g = next) {
        next = LIST_NEXT(g, link);
        if (g->standing) {
            LIST_REMOVE(g, link);
            grant_free(g);
        }
    }
}

void gateway_admit(gateway *gate, grant *g)
{
    LOCKED(&gate->lock);
    drop_standing(gate);
    if (grant_is_open(g))
        gate->has_proxy = true;
    LIST_INSERT_HEAD(&gate->grants, g, link);
}

static bool are_granted(const gateway *gate, const strlist *hosts)
{
    strlist_each (host, hosts) {
        const grant *g = LIST_FIRST(&gate->grants);
        while (g && !strlist_has(&g->hosts, host))
            g = LIST_NEXT(g, link);
        if (!g)
            return false;
    }
    return true;
}

void gateway_dismiss(gateway *gate, grant *g, bool in_session, cJSON *result)
{
    LOCKED(&gate->lock);
    if (g->blocked.count > 0)
        json_set_strings(result, "blocked_hosts", &g->blocked);

    /* The extra hosts were added at the end of the profile's. */
    for (size_t i = 0; i < g->extra_hosts.count && g->hosts.count > 0; i++)
        if (strlist_has(&g->extra_hosts, g->hosts.items[g->hosts.count - 1]))
            strlist_remove(&g->hosts, g->hosts.count - 1);
    strlist_free(&g->extra_hosts);

    drop_standing(gate);
    g->standing = true;
    if (!in_session)
        drop_standing(gate);

    passage *way;
    LIST_FOREACH (way, &gate->passages, link)
        if (!in_session || !are_granted(gate, &way->on_loan))
            shutdown(way->egress.stream, SHUT_RDWR);
}

void gateway_free(gateway *gate)
{
    drop_standing(gate);
}

static bool open_passage(gateway *gate, passage *way, error *err)
{
    LOCKED(&gate->lock);
    scoped(strlist) hosts = {0};
    scoped(buffer) routes = {0};
    const grant *g;
    LIST_FOREACH (g, &gate->grants, link) {
        strlist_extend(&hosts, &g->hosts);
        strlist_extend(&way->on_loan, &g->extra_hosts);
        for (size_t i = 0; g == LIST_FIRST(&gate->grants) && i < g->routes.count; i += 4) {
            char *const *parts = g->routes.items + i;
            egress_route route = {
                .name = parts[0], .url = parts[1], .header = parts[2], .key = parts[3]};
            buffer_append(&routes, &route, sizeof route);
        }
    }
    egress_rules rules = {&hosts, (void *)routes.data, routes.size / sizeof(egress_route)};
    if (!egress_connect(&way->egress, &rules, err))
        return false;
    LIST_INSERT_HEAD(&gate->passages, way, link);
    return true;
}

static void record_denial(sandbox *s, const char *host, const char *reason)
{
    LOCKED(&s->gateway.lock);
    grant *g;
    LIST_FOREACH (g, &s->gateway.grants, link) {
        if (g->blocked.count >= MOST_BLOCKED || strlist_has(&g->blocked, host))
            continue;
        strlist_add(&g->blocked, host);
        char *const *names = g->subject.items;
        audit_subject subject = {names[0], names[1], .profile = names[2], .session = names[3]};
        error ignored;
        audit_write_event(s->broker->audit, &subject, "egress_denied", risk_name(RISK_MEDIUM), host,
                          reason, &ignored);
    }
}

static void read_denials(passage *way)
{
    if (buffer_read(&way->denials, way->egress.denials, 4 * KIB) <= 0 || way->denials.size > MIB)
        close_fd(&way->egress.denials);
    for (const char *end; (end = strchr(buffer_text(&way->denials), '\n'));) {
        size_t size = (size_t)(end - way->denials.data);
        autofree char *host = text_make_plain((bytes){way->denials.data, size});
        char *reason = strchrnul(host, '\t');
        if (*reason)
            *reason++ = '\0';
        record_denial(way->channel->sandbox, host, reason);
        buffer_consume(&way->denials, size + 1);
    }
}

static void pass_request(passage *way)
{
    bool was_ended = way->request_ended && way->request.size == 0;
    for (frame f; channel_take(way->channel, &f);) {
        if (f.type == FRAME_RELAY)
            buffer_append(&way->request, f.payload.data, f.payload.size);
        way->request_ended |= f.type != FRAME_RELAY || f.payload.size == 0;
    }
    if (!buffer_flush(&way->request, way->egress.stream))
        buffer_truncate(&way->request, 0);
    if (way->request.size > 0)
        return;
    channel_acknowledge(way->channel);
    if (way->request_ended && !was_ended)
        shutdown(way->egress.stream, SHUT_WR);
}

static void pass_reply(passage *way)
{
    scoped(buffer) piece = {0};
    ssize_t got = buffer_read(&piece, way->egress.stream, FRAME_CHUNK);
    way->reply_ended = got == 0 || (got < 0 && errno != EAGAIN);
    if (got > 0 || way->reply_ended)
        channel_send(way->channel, FRAME_RELAY, buffer_bytes(&piece));
}

static void relay_passage(passage *way)
{
    channel *c = way->channel;
    error ignored;
    fd_set_nonblocking(way->egress.stream);
    while (!(c->ended && way->request.size == 0) && channel_flush(c, &ignored)) {
        bool reading = !way->reply_ended && !c->ended && channel_has_room(c);
        short events = (short)((reading ? POLLIN : 0) | (way->request.size > 0 ? POLLOUT : 0));
        struct pollfd watched[] = {
            {way->egress.denials, POLLIN, 0},
            {events ? way->egress.stream : -1, events, 0},
            {c->ended ? -1 : c->signal, POLLIN, 0},
        };
        if (poll(watched, COUNT(watched), c->ended ? CHANNEL_PATIENCE_MS : -1) == 0)
            return;

        /* A denial is recorded before the code can see its 403, and so before the call ends. */
        if (watched[0].revents)
            read_denials(way);
        else if (reading && watched[1].revents)
            pass_reply(way);
        if (watched[2].revents && !channel_collect(c, &ignored))
            return;
        pass_request(way);
    }
}

static void *serve_passage(void *argument)
{
    autofree passage *way = argument;
    gateway *gate = &way->channel->sandbox->gateway;
    error ignored;
    bool opened = open_passage(gate, way, &ignored);
    if (opened)
        relay_passage(way);

    pthread_mutex_lock(&gate->lock);
    if (opened)
        LIST_REMOVE(way, link);
    pthread_mutex_unlock(&gate->lock);
    gate->passage_count--;

    close_fd(&way->egress.stream);
    close_fd(&way->egress.denials);
    strlist_free(&way->on_loan);
    buffer_free(&way->request);
    buffer_free(&way->denials);
    channel_close(way->channel);
    return NULL;
}

bool gateway_accept(sandbox *s, uint32_t channel_id, error *err)
{
    if (!s->gateway.has_proxy)
        return fail(err, ERROR_PROTOCOL, "it asked for a proxy that no call was given");
    /* The guest counts a connection as closed a little sooner than this side does. */
    if (s->gateway.passage_count >= 4 * WIRE_MOST_RELAYS)
        return fail(err, ERROR_PROTOCOL, "it opened too many connections");
    channel *c = channel_accept(s, channel_id, err);
    if (!c)
        return false;

    passage *way = NEW(passage);
    *way = (passage){.channel = c, .egress = {-1, -1}};
    s->gateway.passage_count++;
    if (thread_spawn(serve_passage, way, err))
        return true;
    c->ended = true;
    channel_close(c);
    free(way);
    return false;
}
