#include "broker/caller.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/result.h"

static void send_notice(progress *self, const char *line)
{
    caller *c = (caller *)self;
    caller_send(c, FRAME_NOTICE, bytes_of(line));
    caller_flush(c);
}

static bool has_given_up(progress *self)
{
    caller *c = (caller *)self;
    c->hung_up |= poll(&(struct pollfd){c->fd, POLLRDHUP, 0}, 1, 0) > 0;
    return c->hung_up || c->broker->stopping;
}

caller *caller_new(broker *b, int fd)
{
    caller *c = NEW(caller);
    *c = (caller){.progress = {send_notice, has_given_up}, .broker = b, .fd = fd};
    c->gone = !fd_set_nonblocking(fd);
    return c;
}

static void forget_call(caller *c)
{
    cJSON_Delete(take(c->request));
    cJSON_Delete(take(c->result));
    buffer_free(&c->code);
}

void caller_close(caller *c)
{
    forget_call(c);
    buffer_free(&c->in);
    buffer_free(&c->out);
    close_fd(&c->fd);
    free(c);
}

void caller_receive(caller *c)
{
    ssize_t got = buffer_read(&c->in, c->fd, 2 * FRAME_CHUNK);
    c->hung_up |= got == 0 || (got < 0 && errno != EAGAIN);
}

/* What is left of an earlier call, such as stdin that nothing read, is passed over. */
bool caller_take(caller *c, frame *out)
{
    error ignored;
    frame_status status;
    while ((status = frame_take(out, &c->in, FROM_CLIENT, &ignored)) == FRAME_TAKEN)
        if (out->channel == c->channel)
            return true;
    if (status == FRAME_INVALID)
        c->hung_up = c->gone = true;
    return false;
}

bool caller_fail_cancelled(const caller *c, error *err)
{
    return fail(err, ERROR_CANCELLED, c->broker->stopping ? "the broker was stopped" : "cancelled");
}

static bool await_socket(const caller *c, short events, error *err)
{
    struct pollfd watched[] = {{c->fd, events, 0}, {c->broker->stop_signal, POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1));
    return watched[0].revents || caller_fail_cancelled(c, err);
}

bool caller_await(caller *c, frame *out, error *err)
{
    while (!caller_take(c, out)) {
        if (c->hung_up)
            return caller_fail_cancelled(c, err);
        if (!await_socket(c, POLLIN, err))
            return false;
        caller_receive(c);
    }
    return true;
}

bool caller_sleep(caller *c, int signal, uint64_t deadline, error *err)
{
    struct pollfd watched[] = {
        {c->fd, POLLRDHUP, 0}, {c->broker->stop_signal, POLLIN, 0}, {signal, POLLIN, 0}};
    poll(watched, COUNT(watched), clock_timeout(deadline));
    return !has_given_up(&c->progress) || caller_fail_cancelled(c, err);
}

bool caller_await_request(caller *c)
{
    forget_call(c);
    buffer_trim(&c->in);
    buffer_trim(&c->out);
    c->channel++;

    frame f;
    error ignored;
    if (c->gone || !caller_await(c, &f, &ignored))
        return false;
    if (f.type == FRAME_CODE) {
        buffer_append(&c->code, f.payload.data, f.payload.size);
        if (!caller_await(c, &f, &ignored))
            return false;
    }
    c->request = f.type == FRAME_REQUEST ? json_parse(f.payload, &ignored) : NULL;
    c->request_size = c->code.size + f.payload.size;
    c->began_us = clock_us();
    c->result = result_new();
    return c->request != NULL;
}

void caller_send(caller *c, frame_type type, bytes payload)
{
    if (!c->gone)
        frame_put(&c->out, type, c->channel, payload);
}

void caller_flush(caller *c)
{
    if (!buffer_flush(&c->out, c->fd)) {
        c->hung_up = c->gone = true;
        buffer_free(&c->out);
    }
}

bool caller_drain(caller *c, error *err)
{
    for (caller_flush(c); c->out.size > 0; caller_flush(c))
        if (!await_socket(c, POLLOUT, err))
            return false;
    return !c->gone || caller_fail_cancelled(c, err);
}

void caller_send_result(caller *c)
{
    scoped(buffer) packed = {0};
    result_pack(&packed, c->result);
    caller_send(c, FRAME_RESULT, buffer_bytes(&packed));
    error ignored;
    caller_drain(c, &ignored);
}

void caller_warn(caller *c, const char *format, ...)
{
    scoped(buffer) line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    result_add_notice(c->result, buffer_text(&line));
}

cJSON *caller_ask(caller *c, const char *kind, cJSON *question, error *err)
{
    owned(cJSON) *ask = cJSON_CreateObject();
    json_set(ask, kind, question);
    autofree char *text = json_format(ask);
    caller_send(c, FRAME_ASK, bytes_of(text));

    frame f;
    if (!caller_drain(c, err) || !caller_await(c, &f, err))
        return NULL;
    if (f.type == FRAME_ANSWER)
        return json_parse(f.payload, err);
    fail(err, ERROR_PROTOCOL, "a %s frame came in place of an answer", frame_name(f.type));
    return NULL;
}

char *caller_variable(caller *c, const char *name)
{
    error ignored;
    owned(cJSON) *answer = caller_ask(c, "variable", cJSON_CreateString(name), &ignored);
    return xstrdup(json_string(answer, "value"));
}

const char *caller_remedy(const caller *c, const char *remedy)
{
    return json_is_true(c->request, "untrusted") ? "" : remedy;
}

const char *caller_principal(const caller *c)
{
    const char *named = json_string(c->request, "principal");
    return named ? named : c->broker->user;
}
