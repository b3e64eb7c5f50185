/* POST /v1/exec. One result is the reply itself. Events come from a thread of their own through a
 * pipe, since the library pulls a reply and the broker's client pushes one. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/result.h"
#include "base/text.h"
#include "http/brokers.h"
#include "http/metrics.h"
#include "http/routes.h"
#include "job/job.h"

enum { MOST_VALUES = 250000, MOST_CASES = 1000 };

typedef struct {
    request *request;
    cJSON *body;
    job job;
    booking place;
    client *own; /* the connection for its cases */
    int events;  /* where the lines are written, or -1 */
} execution;

static void execution_free(execution *x)
{
    booking_free(&x->place);
    client_disown(&x->own);
    job_free(&x->job);
    cJSON_Delete(x->body);
    close_fd(&x->events);
    free(x);
}
DEFINE_OWNED(execution, execution_free)

static bool check_type(const cJSON *body, const char *key, int types, const char *type, error *err)
{
    const cJSON *value = json_get(body, key);
    return !value || (value->type & (types | cJSON_NULL)) ||
           fail(err, ERROR_USAGE, "\"%s\" must be %s", key, type);
}

static bool read_job(execution *x, error *err)
{
    static const char *const own_keys[] = {"session", "profile", "repl", "stream", NULL};
    request *r = x->request;
    bytes text = buffer_bytes(&r->body);
    x->body = json_parse_input(text, MOST_VALUES, err);
    buffer_free(&r->body);
    if (!x->body || !check_type(x->body, "session", cJSON_String, "text", err) ||
        !check_type(x->body, "profile", cJSON_String, "text", err) ||
        !check_type(x->body, "repl", cJSON_True | cJSON_False, "true or false", err) ||
        !check_type(x->body, "stream", cJSON_True | cJSON_False, "true or false", err))
        return false;
    if (cJSON_GetArraySize(json_get(x->body, "cases")) > MOST_CASES)
        return fail(err, ERROR_TOO_LARGE, "a job has at most %d cases", MOST_CASES);

    owned(cJSON) *base = brokers_request("run", r->tenant->name, json_string(x->body, "session"));
    if (json_is_true(x->body, "repl"))
        json_set_bool(base, "repl", true);
    return job_read(&x->job, x->body, &(job_origin){.base = base, .own_keys = own_keys}, err);
}

static uint64_t size_of_files(const job *j)
{
    uint64_t size = 0;
    const cJSON *file;
    cJSON_ArrayForEach (file, j->files)
        size += bytes_of(cJSON_GetStringValue(file)).size +
                bytes_of(json_string(file, "base64")).size / 4 * 3;
    return size;
}

/* Takes over `value`. */
static bool send_event(const execution *x, const char *kind, const char *key, cJSON *value)
{
    owned(cJSON) *event = cJSON_CreateObject();
    json_set_text(event, "event", kind);
    json_set(event, key, value);
    return json_write_line(x->events, event);
}

static bool send_output(void *context, int stream, bytes data)
{
    autofree char *encoded = base64_encode(data);
    return send_event(context, stream == STDOUT_FILENO ? "stdout" : "stderr", "base64",
                      cJSON_CreateString(encoded));
}

/* A connection that has run cases may still hold this tenant's sandbox, so it is never shared. */
static cJSON *perform_next(execution *x)
{
    client_call call = {.context = x};
    if (json_is_true(x->body, "stream"))
        call.on_output = send_output;
    error err;
    if (!job_prepare(&call, &x->job, &err))
        return result_from_error(&err);
    if (!x->job.cases)
        return request_perform(x->request, call);

    call.cancel_fd = peer_cancellation(x->request->peer, &err);
    if (call.cancel_fd < 0 || (!x->own && !(x->own = client_connect(BROKER_SHARED, &err))))
        return result_from_error(&err);
    return client_perform(x->own, &call);
}

static cJSON *run_next(execution *x)
{
    uint64_t started = clock_us();
    cJSON *result = perform_next(x);
    request_refer_to_operator(x->request, result);
    metrics_count_run(x->request->tenant, json_string(result, "status"), clock_us() - started);
    if (json_get(x->body, "id"))
        json_set(result, "id", job_id(x->body));
    return result;
}

static void *write_events(void *argument)
{
    owned(execution) *x = argument;
    for (size_t left = job_run_count(&x->job); left > 0;) {
        cJSON *result = run_next(x);
        left = text_equal(json_string(result, "status"), "cancelled") ? 0 : left - 1;
        if (left == 0) {
            ledger_settle(&x->place, result);
            request_finish_work(x->request);
        }
        if (!send_event(x, "result", "result", result))
            break;
    }
    return NULL;
}

/* The client's time runs only while there is something for it to read. */
static ssize_t read_events(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    request *r = context;
    peer_allow(r->peer, 0);
    ssize_t got = TEMP_FAILURE_RETRY(read(r->reply_pipe, out, room));
    peer_allow(r->peer, r->limits->transfer_ms);
    return got > 0 ? got : MHD_CONTENT_READER_END_OF_STREAM;
}

static bool start_events(execution **x, error *err)
{
    request *r = (*x)->request;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, ERROR_OVERLOADED, "cannot start the stream");
    r->reply_pipe = ends[0];
    (*x)->events = ends[1];
    errno = pthread_create(&r->writer, NULL, write_events, *x);
    if (errno != 0)
        return fail_errno(err, ERROR_OVERLOADED, "cannot start the stream");
    *x = NULL;
    r->has_writer = true;
    reply_with(r, MHD_HTTP_OK, "application/x-ndjson",
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 64 * KIB, read_events, r, NULL));
    MHD_add_response_header(r->reply, "X-Accel-Buffering", "no");
    return true;
}

bool handle_exec(request *r, error *err)
{
    owned(execution) *x = NEW(execution);
    *x = (execution){.request = r, .events = -1};
    if (!read_job(x, err) ||
        !request_book(&x->place, r, x->job.request, json_string(x->body, "profile"),
                      size_of_files(&x->job), err))
        return false;
    if (x->job.cases || json_is_true(x->body, "stream"))
        return start_events(&x, err);

    owned(cJSON) *result = run_next(x);
    ledger_settle(&x->place, result);
    reply_result(r, result);
    return true;
}
