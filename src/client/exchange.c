#include "client/exchange.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/result.h"
#include "wire/fields.h"

typedef struct {
    connection *connection;
    const client_call *call;
    uint32_t channel;
    bool proceeding, stdin_ended, cancelled;
    bytes stdin_left;
    error trouble; /* on this side; its message is empty if there is none */
    cJSON *result;
} exchange;

static void put_json(const exchange *x, frame_type type, const cJSON *value)
{
    autofree char *text = json_format(value);
    frame_put(&x->connection->out, type, x->channel, bytes_of(text));
}

static void stop_sending(connection *c)
{
    if (!c->spent)
        shutdown(c->fd, SHUT_WR);
    c->spent = true;
    buffer_truncate(&c->out, 0);
}

/* The broker still sends a result, with the output so far. */
static void cancel(exchange *x)
{
    x->cancelled = true;
    stop_sending(x->connection);
}

static void answer(const exchange *x, const cJSON *ask)
{
    const client_call *call = x->call;
    const char *variable = json_string(ask, "variable"),
               *value = variable ? getenv(variable) : NULL;
    const cJSON *question = json_get(ask, "approval");
    owned(cJSON) *reply = cJSON_CreateObject();
    if (value)
        json_set(reply, "value", cJSON_CreateString(value));
    if (question)
        json_set_bool(reply, "allow",
                      call->on_approval && call->on_approval(call->context, question));
    put_json(x, FRAME_ANSWER, reply);
}

static bool handle(exchange *x, const frame *f, error *err)
{
    const client_call *call = x->call;
    if (f->type == FRAME_PROCEED) {
        x->proceeding = true;
    } else if ((f->type == FRAME_STDOUT || f->type == FRAME_STDERR) && call->on_output) {
        int stream = f->type == FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
        if (!call->on_output(call->context, stream, f->payload))
            cancel(x);
    } else if (frame_is_tree(f->type) && call->outputs) {
        if (!*x->trouble.message && !tree_sink_feed(call->outputs, f, &x->trouble))
            cancel(x);
    } else if (f->type == FRAME_NOTICE && call->on_notice) {
        autofree char *line = xstrndup(f->payload.data, f->payload.size);
        call->on_notice(call->context, line);
    } else if (f->type == FRAME_ASK) {
        owned(cJSON) *ask = json_parse(f->payload, err);
        answer(x, ask);
    } else if (f->type == FRAME_RESULT) {
        x->result = result_unpack(f->payload, err);
        return x->result != NULL;
    }
    return true;
}

static bool receive(exchange *x, error *err)
{
    connection *c = x->connection;
    ssize_t got = buffer_read(&c->in, c->fd, 2 * FRAME_CHUNK);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        return fail(err, ERROR_BROKER, "the broker went away; the next call starts another");
    c->heard |= got > 0;

    frame f;
    frame_status status = FRAME_TAKEN;
    while (!x->result && (status = frame_take(&f, &c->in, FROM_BROKER, err)) == FRAME_TAKEN)
        if (!handle(x, &f, err))
            return false;
    return status != FRAME_INVALID;
}

static bool has_room(const exchange *x)
{
    return x->proceeding && !x->connection->spent && x->connection->out.size < FRAME_CHUNK;
}

static bool is_sending_files(const exchange *x)
{
    return x->call->inputs && !tree_source_done(x->call->inputs);
}

/* Queues what needs no waiting for: the files, and then stdin that is in memory. */
static bool queue_input(exchange *x)
{
    buffer *out = &x->connection->out;
    if (is_sending_files(x)) {
        if (!tree_source_next(x->call->inputs, out, x->channel, &x->trouble))
            cancel(x);
        return true;
    }
    if (x->stdin_ended || x->call->relay_stdin)
        return false;
    bytes piece = {x->stdin_left.data, MIN(x->stdin_left.size, FRAME_CHUNK)};
    frame_put(out, FRAME_STDIN, x->channel, piece);
    x->stdin_ended = piece.size == 0;
    if (piece.size > 0)
        x->stdin_left = (bytes){piece.data + piece.size, x->stdin_left.size - piece.size};
    return true;
}

static bool is_device(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode);
}

static void relay_stdin(exchange *x)
{
    buffer *out = &x->connection->out;
    ssize_t got = frame_put_read(out, FRAME_STDIN, x->channel, x->call->stdin_fd, FRAME_CHUNK);
    /* A terminal that has hung up, or that this process is in the background of, has just ended. */
    int problem = got < 0 ? errno : 0;
    if (problem && problem != EAGAIN && problem != EBADF &&
        !(problem == EIO && is_device(x->call->stdin_fd))) {
        errno = problem;
        fail_errno(&x->trouble, ERROR_IO, "cannot read stdin");
        cancel(x);
        return;
    }
    x->stdin_ended = got <= 0 && problem != EAGAIN;
    if (x->stdin_ended)
        frame_put(out, FRAME_STDIN, x->channel, (bytes){0});
}

static void relay_size(const exchange *x)
{
    char drained[128];
    struct winsize size;
    if (read(x->call->resize_fd, drained, sizeof drained) <= 0 ||
        ioctl(x->call->stdin_fd, TIOCGWINSZ, &size) < 0)
        return;
    scoped(buffer) fields = {0};
    fields_put_number(&fields, "rows", size.ws_row);
    fields_put_number(&fields, "columns", size.ws_col);
    frame_put(&x->connection->out, FRAME_RESIZE, x->channel, buffer_bytes(&fields));
}

static bool take_turn(exchange *x, error *err)
{
    connection *c = x->connection;
    const client_call *call = x->call;
    bool more = true;
    while (has_room(x) && (more = queue_input(x)))
        continue;
    bool wants_to_write = c->out.size > 0 && more && x->proceeding;
    /* A broker that has stopped reading may still have a result to give. */
    if (!buffer_flush(&c->out, c->fd))
        stop_sending(c);

    bool streaming = has_room(x) && !is_sending_files(x);
    bool writing = !c->spent && (c->out.size > 0 || wants_to_write);
    struct pollfd watched[] = {
        {c->fd, (short)(POLLIN | (writing ? POLLOUT : 0)), 0},
        {streaming && call->relay_stdin && !x->stdin_ended ? call->stdin_fd : -1, POLLIN, 0},
        {streaming && call->resize_fd > 0 ? call->resize_fd : -1, POLLIN, 0},
        {!c->spent && call->cancel_fd > 0 ? call->cancel_fd : -1, POLLIN, 0},
    };
    poll(watched, COUNT(watched), -1);
    if (watched[1].revents)
        relay_stdin(x);
    if (watched[2].revents)
        relay_size(x);
    if (watched[3].revents)
        cancel(x);
    return !(watched[0].revents & ~POLLOUT) || receive(x, err);
}

cJSON *exchange_call(connection *c, const client_call *call, error *err)
{
    exchange x = {c, call, ++c->calls, .stdin_left = call->stdin_data,
                  .stdin_ended = !json_is_true(call->request, "stdin")};
    c->heard = false;
    if (call->code.size > 0)
        frame_put(&c->out, FRAME_CODE, x.channel, call->code);
    put_json(&x, FRAME_REQUEST, call->request);

    while (!x.result) {
        if (!take_turn(&x, err)) {
            if (x.cancelled && c->heard)
                fail(err, ERROR_CANCELLED, "cancelled");
            c->spent = true;
            break;
        }
    }
    buffer_trim(&c->in);
    buffer_trim(&c->out);
    if (*x.trouble.message && x.result)
        result_set_error(x.result, &x.trouble);
    else if (*x.trouble.message)
        *err = x.trouble;
    return x.result;
}
