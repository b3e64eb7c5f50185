#include "broker/outcome.h"

#include <signal.h>

#include "base/units.h"
#include "wire/fields.h"

static void report_usage(cJSON *result, bytes exited)
{
    static const struct {
        const char *key, *field;
        double divisor;
    } figures[] = {
        {"duration_ms", "duration_us", 1000},    {"cpu_ms", "cpu_us", 1000},
        {"peak_memory_bytes", "peak_memory", 1}, {"peak_threads", "peak_threads", 1},
        {"oom_kills", "oom_kills", 1},
    };
    for (size_t i = 0; i < COUNT(figures); i++)
        json_set_number(result, figures[i].key,
                        (double)fields_number(exited, figures[i].field) / figures[i].divisor);
    json_set_text(result, "value", fields_text(exited, "value"));
}

static void report_repl(caller *c, bytes exited)
{
    const char *state = json_string(c->result, "session_state");
    if (!state || !fields_number(exited, "repl_reset"))
        return;
    caller_warn(c, "the REPL was reset: any variables of earlier cells are gone");
    if (!text_equal(state, "restored"))
        json_set_text(c->result, "session_state", "repl_reset");
}

/* In a session the kernel's victim may be another call's, so this one must look killed itself. */
static bool ran_out_of_memory(const caller *c, bytes exited, uint64_t exit_code, uint64_t signal)
{
    if (fields_number(exited, "oom_kills") == 0)
        return false;
    if (json_string(c->request, "session"))
        return signal == SIGKILL || exit_code == 128 + SIGKILL;
    return exit_code != 0 || signal != 0;
}

static const char *judge(caller *c, const outcome *o, const resource_limits *limits)
{
    bytes exited = buffer_bytes(&o->exited);
    uint64_t exit_code = fields_number(exited, "exit_code") & 0xff;
    uint64_t signal = o->starved ? SIGKILL : fields_number(exited, "signal") & 0x7f;
    bool compiling = fields_number(exited, "compiling");

    if (o->overflowed) {
        caller_warn(c, "stopped at the output limit of %s%s", format_size(limits->output).text,
                    caller_remedy(c, "; raise limits.output in a profile"));
        return "output_limit";
    }
    if (compiling && fields_number(exited, "timed_out")) {
        caller_warn(c, "compiling took more than %s%s",
                    format_duration(limits->compile_timeout_ms).text,
                    caller_remedy(c, "; raise limits.compile_timeout in a profile"));
        return "compile_error";
    }
    if (signal == SIGXCPU && json_count(json_get(c->result, "enforced"), "cpu_seconds") > 0) {
        caller_warn(c, "used up its CPU time%s",
                    caller_remedy(c, "; raise it with --timeout or --cpus"));
        return "timeout";
    }
    if (o->overdue || fields_number(exited, "timed_out")) {
        caller_warn(c, "timed out after %s%s", format_duration(limits->timeout_ms).text,
                    caller_remedy(c, "; raise it with --timeout"));
        return "timeout";
    }

    json_set_number(c->result, signal ? "signal" : "exit_code",
                    (double)(signal ? signal : exit_code));
    if (o->starved || ran_out_of_memory(c, exited, exit_code, signal)) {
        caller_warn(c, "out of memory at %s%s", format_size(limits->memory).text,
                    caller_remedy(c, "; raise it with --memory"));
        return "oom";
    }
    if (compiling)
        return "compile_error";
    return signal ? "signal" : exit_code ? "exit" : "ok";
}

bool outcome_report(caller *c, outcome *o, const resource_limits *limits, bool complete, error *err)
{
    capture_report(c->result, "stdout", &o->out);
    capture_report(c->result, "stderr", &o->err);
    if (o->exited.size > 0)
        report_usage(c->result, buffer_bytes(&o->exited));
    report_repl(c, buffer_bytes(&o->exited));

    if (o->cancelled)
        return caller_fail_cancelled(c, err);
    if (!complete && !o->starved)
        return false;
    if (o->exited.size == 0 && !o->overdue && !o->overflowed && !o->starved)
        return fail(err, ERROR_PROTOCOL, "the sandbox's guest ended the run without a verdict");
    json_set_text(c->result, "status", judge(c, o, limits));
    return true;
}

void outcome_free(outcome *o)
{
    capture_free(&o->out);
    capture_free(&o->err);
    buffer_free(&o->exited);
}
