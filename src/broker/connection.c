#include "broker/connection.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/result.h"
#include "base/sockets.h"
#include "broker/capacity.h"
#include "broker/lease.h"
#include "broker/operations.h"
#include "broker/pool.h"
#include "broker/roster.h"

static struct {
    pthread_mutex_t lock;
    caller callers[16];
    size_t count;
} stoppers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool operation_status(caller *c, error *err)
{
    (void)err;
    broker *b = c->broker;
    cJSON *status = cJSON_AddObjectToObject(c->result, "broker");
    json_set_number(status, "pid", getpid());
    json_set_text(status, "engine", b->engine.url);
    json_set_number(status, "uptime_ms", (double)(clock_ms() - b->started));
    json_set_number(status, "sessions", b->sessions ? (double)sessions_live_count(b->sessions) : 0);
    json_set(status, "pools", pool_describe(b->pool));
    json_set(status, "capacity", capacity_describe(c));
    json_set_number(status, "sandboxes", (double)roster_count(b->roster));

    LOCKED(&b->lock);
    json_set_number(status, "runs", (double)b->runs);
    json_set_number(status, "active", (double)b->calls - 1);
    json_set_number(status, "connections", (double)b->connections - 1);
    return true;
}

static const struct {
    const char *name;
    bool (*perform)(caller *c, error *err);
    bool is_use; /* it keeps the broker from leaving */
} operations[] = {
    {"run", operation_run, true},
    {"warm", operation_warm, true},
    {"describe", operation_describe, false},
    {"put", operation_put, true},
    {"get", operation_get, true},
    {"list", operation_list, true},
    {"session.ls", operation_session_ls, false},
    {"session.rm", operation_session_rm, false},
    {"session.put_away", operation_session_put_away, false},
    {"session.save", operation_session_save, true},
    {"session.load", operation_session_load, true},
    {"status", operation_status, false},
};

static bool perform(caller *c, const char *name, error *err)
{
    for (size_t i = 0; i < COUNT(operations); i++) {
        if (!text_equal(name, operations[i].name))
            continue;
        bool done = operations[i].perform(c, err);
        LOCKED(&c->broker->lock);
        c->broker->runs += operations[i].perform == operation_run;
        if (operations[i].is_use)
            c->broker->last_run = clock_ms();
        return done;
    }
    return fail(err, ERROR_PROTOCOL, "the broker knows no operation \"%s\"", name ? name : "");
}

/* A call that gets no frame at all is made again on the next broker. */
static bool begin_call(broker *b)
{
    LOCKED(&b->lock);
    b->calls += !b->stopping;
    return !b->stopping;
}

static void await_stop(caller *c)
{
    LOCKED(&stoppers.lock);
    if (stoppers.count < COUNT(stoppers.callers)) {
        caller_send(c, FRAME_PROCEED, (bytes){0});
        caller_flush(c);
        stoppers.callers[stoppers.count++] = *c;
        *c = (caller){.broker = c->broker, .fd = -1, .held = c->held};
    }
    broker_request_stop(c->broker);
}

static void *serve(void *argument)
{
    caller *c = argument;
    broker *b = c->broker;
    while (caller_await_request(c)) {
        const char *name = json_string(c->request, "op");
        if (text_equal(name, "stop")) {
            await_stop(c);
            break;
        }
        if (!begin_call(b))
            break;
        error err;
        if (!perform(c, name, &err))
            result_set_error(c->result, &err);
        caller_send_result(c);
        lease_settle(c);
        broker_count(b, &b->calls, -1);
    }
    sandbox_disown(&c->held);
    caller_close(c);
    broker_count(b, &b->connections, -1);
    return NULL;
}

void connection_serve(broker *b, int fd)
{
    broker_count(b, &b->connections, 1);
    serve(caller_new(b, fd));
}

static bool check_room(broker *b, error *err)
{
    LOCKED(&b->lock);
    return b->connections <= capacity_connections() ||
           fail(err, ERROR_OVERLOADED, "it has %zu connections", b->connections - 1);
}

/* The result fits the socket's empty buffer, so this never waits. */
static void refuse(caller *c, error *err)
{
    fail(err, ERROR_OVERLOADED,
         "the broker is at its capacity (%s); nothing ran, so try again later", err->message);
    c->channel = 1;
    c->result = result_from_error(err);
    caller_send_result(c);
}

void connection_start(broker *b, int fd)
{
    owned(caller) *c = caller_new(b, fd);
    struct ucred peer = socket_peer(fd);
    if (peer.uid != geteuid())
        return;
    c->job = MAX(getpgid(peer.pid), 0);

    error err;
    broker_count(b, &b->connections, 1);
    if (check_room(b, &err) && thread_spawn(serve, c, &err)) {
        c = NULL;
        return;
    }
    refuse(c, &err);
    broker_count(b, &b->connections, -1);
}

void connection_answer_stop(const error *problem)
{
    LOCKED(&stoppers.lock);
    for (size_t i = 0; i < stoppers.count; i++) {
        if (problem)
            result_set_error(stoppers.callers[i].result, problem);
        caller_send_result(&stoppers.callers[i]);
    }
}
