#include "http/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "http/routes.h"

/* A tenant's `series` of each kind is an object. A key is the end of the metric's name, a space
 * and the labels after `tenant`. */
enum { REQUESTS, RUNS, RUN_SECONDS };

typedef struct {
    const char *name, *type, *help;
} family;

static const family counted[TENANT_SERIES_KINDS] = {
    [REQUESTS] = {"ctrun_http_requests_total", "counter", "Requests, by operation and status."},
    [RUNS] = {"ctrun_runs_total", "counter", "Runs, by the status of their result."},
    [RUN_SECONDS] = {"ctrun_run_seconds", "histogram", "From a run's request to its result."},
};

static atomic_uint_fast64_t unauthorized;

PRINTF(4, 5) static void add(tenant *t, size_t kind, double amount, const char *format, ...)
{
    scoped(buffer) key = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&key, format, arguments);
    va_end(arguments);

    if (!t->series[kind])
        t->series[kind] = cJSON_CreateObject();
    cJSON *value = json_get(t->series[kind], buffer_text(&key));
    if (value)
        value->valuedouble += amount;
    else
        json_set_number(t->series[kind], buffer_text(&key), amount);
}

void metrics_count_request(tenant *t, const char *operation, unsigned status)
{
    if (!t) {
        unauthorized += status == MHD_HTTP_UNAUTHORIZED;
        return;
    }
    LOCKED(&t->lock);
    add(t, REQUESTS, 1, " ,operation=\"%s\",code=\"%u\"", operation, status);
}

void metrics_count_run(tenant *t, const char *status, uint64_t elapsed_us)
{
    static const char *const bounds[] = {"0.005", "0.025", "0.1", "0.5", "2.5", "10", "60", "+Inf"};
    double seconds = (double)elapsed_us / 1e6;
    LOCKED(&t->lock);
    add(t, RUNS, 1, " ,status=\"%s\"", status);
    for (size_t i = 0; i < COUNT(bounds); i++)
        add(t, RUN_SECONDS, seconds <= strtod(bounds[i], NULL), "_bucket ,le=\"%s\"", bounds[i]);
    add(t, RUN_SECONDS, seconds, "_sum ");
    add(t, RUN_SECONDS, 1, "_count ");
}

static uint64_t read_runs(tenant *t)
{
    LOCKED(&t->lock);
    return t->runs;
}

static uint64_t read_sessions(tenant *t)
{
    return ledger_holdings(&t->ledger, t->name).sessions;
}

static uint64_t read_stored(tenant *t)
{
    return ledger_holdings(&t->ledger, t->name).bytes;
}

static const struct {
    family family;
    uint64_t (*read)(tenant *t);
} gauges[] = {
    {{"ctrun_active_runs", "gauge", "Runs and transfers in progress."}, read_runs},
    {{"ctrun_sessions", "gauge", "Sessions, live or saved."}, read_sessions},
    {{"ctrun_stored_bytes", "gauge", "What the sessions hold."}, read_stored},
};

static void print_heading(buffer *out, const family *f)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", f->name, f->help, f->name, f->type);
}

static void print_series(buffer *out, tenant *t, size_t kind)
{
    LOCKED(&t->lock);
    const cJSON *value;
    cJSON_ArrayForEach (value, t->series[kind]) {
        int space = (int)strcspn(value->string, " ");
        buffer_printf(out, "%s%.*s{tenant=\"%s\"%s} %.15g\n", counted[kind].name, space,
                      value->string, t->name, value->string + space + 1, value->valuedouble);
    }
}

bool handle_metrics(request *r, error *err)
{
    (void)err;
    tenant *first = r->grant.all_metrics ? tenants_first() : r->tenant;
    const tenant *end = r->grant.all_metrics ? NULL : r->tenant->next;
    scoped(buffer) out = {0};
    for (size_t kind = 0; kind < COUNT(counted); kind++) {
        print_heading(&out, &counted[kind]);
        for (tenant *t = first; t != end; t = t->next)
            print_series(&out, t, kind);
    }
    for (size_t i = 0; i < COUNT(gauges); i++) {
        print_heading(&out, &gauges[i].family);
        for (tenant *t = first; t != end; t = t->next)
            buffer_printf(&out, "%s{tenant=\"%s\"} %" PRIu64 "\n", gauges[i].family.name, t->name,
                          gauges[i].read(t));
    }
    if (r->grant.all_metrics) {
        family f = {"ctrun_http_unauthorized_total", "counter", "Requests with no valid token."};
        print_heading(&out, &f);
        buffer_printf(&out, "%s %" PRIuFAST64 "\n", f.name, atomic_load(&unauthorized));
    }
    reply_text(r, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", buffer_take_text(&out));
    return true;
}
