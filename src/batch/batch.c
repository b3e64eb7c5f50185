#include "batch/batch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lines.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "batch/meter.h"
#include "batch/sequence.h"
#include "client/approval_prompt.h"
#include "client/interrupt.h"
#include "job/job.h"

#define LONGEST_LINE (64 * MIB)
/* Results that wait for a slower job before them. */
#define MOST_HELD (16 * MIB)
enum { REDRAW_MS = 100 };

typedef struct {
    job_origin origin;
    bool can_ask;
    pthread_mutex_t reading;
    line_reader lines;
    sequence results;
    meter meter;

    atomic_bool closed; /* no further job starts */
    int closed_signal;
    int cancel_signal; /* those under way end too */
    int done_signal;   /* the last worker has finished */
    atomic_size_t working;

    pthread_mutex_t lock;
    error failure; /* the first of ctrun's own; its message is empty if there is none */
    atomic_bool reader_gone;
} batch;

/* One line, on its way through a worker. */
typedef struct {
    batch *batch;
    client **broker;
    line line;
    turn *turn;
    cJSON *object;
} task;

static void task_free(task *t)
{
    line_free(&t->line);
    cJSON_Delete(t->object);
}

static void close_input(batch *b)
{
    b->closed = true;
    eventfd_write(b->closed_signal, 1);
}

static void cancel(batch *b)
{
    close_input(b);
    eventfd_write(b->cancel_signal, 1);
}

static void record_failure(batch *b, const error *err, bool is_final)
{
    LOCKED(&b->lock);
    if (!*b->failure.message || (is_final && !b->closed))
        b->failure = *err;
    if (is_final)
        close_input(b);
}

/* Tells a job's own faults from ctrun's, and of those the ones that every job would meet. */
static void assign_blame(const task *t, const error *err)
{
    switch (err->code) {
    case ERROR_PACKAGES:
        if (json_get(t->batch->origin.base, "with") && !json_get(t->object, "with"))
            record_failure(t->batch, err, true);
        break;
    case ERROR_NO_ENGINE:
    case ERROR_ENGINE_ACCESS:
    case ERROR_AUDIT:
    case ERROR_CANCELLED:
        record_failure(t->batch, err, true);
        break;
    case ERROR_INTERNAL:
    case ERROR_ENGINE:
    case ERROR_IMAGE:
    case ERROR_CONFINEMENT:
    case ERROR_OVERLOADED:
    case ERROR_BROKER:
    case ERROR_PROTOCOL:
        record_failure(t->batch, err, false);
        break;
    default:
        break;
    }
}

/* `index` is that of the case, or negative. */
static void report(const task *t, cJSON *result, ssize_t index)
{
    owned(cJSON) *labelled = cJSON_CreateObject();
    json_set(labelled, "id", job_id(t->object));
    json_set_number(labelled, "line", (double)t->line.number);
    if (index >= 0)
        json_set_number(labelled, "case", (double)index);
    for (cJSON *member = result->child; member; member = member->next)
        cJSON_AddItemReferenceToObject(labelled, member->string, member);

    autofree char *json = json_format(labelled), *text = xformat("%s\n", json);
    meter_count(&t->batch->meter, result);
    sequence_write(&t->batch->results, t->turn, bytes_of(text));
}

static void hang_up(client **broker)
{
    if (*broker)
        client_close(take(*broker));
}

static cJSON *run_next(const task *t, job *j)
{
    client_call call = {
        .cancel_fd = t->batch->cancel_signal,
        .context = &t->batch->meter,
        .on_notice = meter_say,
        .on_approval = t->batch->can_ask ? meter_ask : NULL,
    };
    error err;
    if (*t->broker && !client_is_usable(*t->broker))
        hang_up(t->broker);
    if (!*t->broker)
        *t->broker = client_connect(BROKER_SHARED, &err);
    if (!*t->broker || !job_prepare(&call, j, &err))
        return result_from_error(&err);
    return client_perform(*t->broker, &call);
}

/* Whether the program never started, and would not for the next case either. */
static bool settles_all_cases(const cJSON *result)
{
    return !json_string(result, "sandbox_id") ||
           text_equal(json_string(result, "status"), "compile_error");
}

static void run_job(const task *t, job *j)
{
    owned(cJSON) *result = NULL;
    size_t count = job_run_count(j);
    for (size_t i = 0; i < count; i++) {
        if (!result || !settles_all_cases(result)) {
            cJSON_Delete(result);
            result = run_next(t, j);
        }
        error err;
        bool failed = !result_check(result, &err);
        if (failed)
            assign_blame(t, &err);
        if (failed && err.code == ERROR_CANCELLED)
            return;
        report(t, result, j->cases ? (ssize_t)i : -1);
    }
    /* The broker may still hold a sandbox for a case that never came. */
    if (count > 1 && settles_all_cases(result))
        hang_up(t->broker);
}

static cJSON *parse_line(const line *l, error *err)
{
    bytes text = text_skip_bom(buffer_bytes(&l->text));
    if (l->too_long)
        fail(err, ERROR_TOO_LARGE, "longer than the limit of %s; name large inputs in \"files\"",
             format_size(LONGEST_LINE).text);
    else if (*text.data == '[' || (*text.data == '{' && strspn(text.data, "{ \r") == text.size))
        fail(err, ERROR_USAGE,
             "each job is one object on one line; convert the file with `jq -c%s`",
             *text.data == '[' ? " '.[]'" : "");
    else
        return json_parse_input(text, JSON_MOST_VALUES, err);
    return NULL;
}

static void run_line(task *t)
{
    error err;
    t->object = parse_line(&t->line, &err);
    buffer_free(&t->line.text);

    scoped(job) j = {0};
    if (t->object && job_read(&j, t->object, &t->batch->origin, &err)) {
        run_job(t, &j);
        return;
    }
    fail_context(&err, "line %llu", (unsigned long long)t->line.number);
    owned(cJSON) *result = result_from_error(&err);
    report(t, result, -1);
}

static bool take_line(task *t)
{
    batch *b = t->batch;
    LOCKED(&b->reading);
    error err;
    line_status status = b->closed ? LINE_END : line_next(&t->line, &b->lines, &err);
    if (status == LINE_FAILED)
        record_failure(b, &err, true);
    if (status == LINE_TAKEN)
        t->turn = sequence_begin(&b->results);
    return status == LINE_TAKEN;
}

static void lose_output(batch *b)
{
    error err;
    b->reader_gone = errno == EPIPE;
    fail_errno(&err, ERROR_IO, "cannot write the results");
    record_failure(b, &err, true);
    cancel(b);
}

static void *work(void *argument)
{
    batch *b = argument;
    owned(client) *broker = NULL;
    for (;;) {
        scoped(task) t = {.batch = b, .broker = &broker};
        if (!take_line(&t))
            break;
        run_line(&t);
        meter_advance(&b->meter, t.line.span);
        if (!sequence_end(&b->results, t.turn))
            lose_output(b);
    }
    if (--b->working == 0)
        eventfd_write(b->done_signal, 1);
    return NULL;
}

static void supervise(batch *b, int interrupt)
{
    struct pollfd watched[] = {{b->done_signal, POLLIN, 0}, {interrupt, POLLIN, 0}};
    while (!watched[0].revents) {
        meter_draw(&b->meter);
        if (poll(watched, COUNT(watched), REDRAW_MS) > 0 && watched[1].revents) {
            error err;
            fail(&err, ERROR_CANCELLED, "cancelled; the results so far are written");
            record_failure(b, &err, true);
            cancel(b);
            /* A job that is slow to stop must not take the results behind it along. */
            sequence_hurry(&b->results);
            watched[1].fd = -1;
        }
    }
}

static void run_workers(batch *b, size_t count)
{
    int interrupt = interrupt_watch();
    autofree pthread_t *threads = xcalloc(count, sizeof *threads);
    size_t started = 0;
    b->working = count;
    while (started < count && (errno = pthread_create(&threads[started], NULL, work, b)) == 0)
        started++;

    if (started == count) {
        supervise(b, interrupt);
    } else {
        error err;
        fail_errno(&err, ERROR_INTERNAL, "cannot run %zu jobs at once", count);
        record_failure(b, &err, true);
    }
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

static int conclude(batch *b)
{
    /* As for any program whose reader has gone, such as one piped into `head`. */
    if (b->reader_gone)
        return 128 + SIGPIPE;
    meter_conclude(&b->meter);
    if (!*b->failure.message)
        return 0;
    owned(cJSON) *result = result_from_error(&b->failure);
    error_report(&b->failure);
    return result_exit_code(result);
}

static uint64_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

int batch_run(const batch_settings *settings)
{
    autoclose int closed = eventfd(0, EFD_CLOEXEC), cancelled = eventfd(0, EFD_CLOEXEC),
                  done = eventfd(0, EFD_CLOEXEC);
    batch b = {
        .origin = {.trusted = true, .base = settings->base},
        .can_ask = approval_prompt_is_possible(),
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .lines = {settings->input, closed, settings->input_name, .longest = LONGEST_LINE},
        .closed_signal = closed,
        .cancel_signal = cancelled,
        .done_signal = done,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    sequence_init(&b.results, STDOUT_FILENO, MOST_HELD);
    meter_init(&b.meter, size_of(settings->input));

    run_workers(&b, settings->workers);
    int exit_code = conclude(&b);
    line_reader_free(&b.lines);
    meter_free(&b.meter);
    return exit_code;
}
