/* ctrun agent */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "agent/display.h"
#include "agent/task.h"
#include "base/result.h"
#include "client/interrupt.h"

enum { EXIT_STEP_LIMIT = 1 };

static cJSON *make_result(const task_outcome *o, const settings *s, const model *m)
{
    cJSON *result = cJSON_CreateObject();
    json_set_text(result, "status", o->answer ? "ok" : "step_limit");
    json_set_text(result, "answer", o->answer);
    json_set_text(result, "error", NULL);
    json_set_text(result, "model", m->name);
    json_set_text(result, "session", s->session);
    json_set_number(result, "steps", (double)o->steps);
    json_set_number(result, "input_tokens", (double)m->bill.input_tokens);
    json_set_number(result, "output_tokens", (double)m->bill.output_tokens);
    json_set(result, "cost",
             bill_has_cost(&m->bill) ? cJSON_CreateNumber(m->bill.cost) : cJSON_CreateNull());
    return result;
}

static void say_closing_line(uint64_t steps, const bill *b)
{
    autofree char *cost = bill_has_cost(b) ? xformat(", $%.4f", b->cost) : xstrdup("");
    say("%" PRIu64 " step%s, %" PRIu64 " tokens in, %" PRIu64 " out%s", steps,
        steps == 1 ? "" : "s", b->input_tokens, b->output_tokens, cost);
}

static bool print(const cJSON *result, bool as_json)
{
    if (as_json)
        return json_write_line(STDOUT_FILENO, result);
    if (json_string(result, "answer"))
        display_text(stdout, "", json_string(result, "answer"));
    return fflush(stdout) == 0 && !ferror(stdout);
}

/* `problem` is NULL unless the task failed. */
static int conclude(const task_outcome *o, const settings *s, const model *m, const error *problem)
{
    owned(cJSON) *result = make_result(o, s, m);
    if (problem)
        result_set_error(result, problem);
    int exit_code = problem || o->answer ? result_exit_code(result) : EXIT_STEP_LIMIT;
    if (!print(result, s->json)) {
        error err;
        fail_errno(&err, ERROR_IO, "cannot write the answer");
        exit_code = error_report(&err);
    }
    if (s->json)
        return exit_code;

    if (problem)
        error_report(problem);
    else if (!o->answer)
        say("no answer within the step limit; raise it with --max-steps");
    if (o->steps > 0)
        say_closing_line(o->steps, &m->bill);
    return exit_code;
}

int main(int argc, char **argv)
{
    (void)argc;
    signal(SIGPIPE, SIG_IGN);
    scoped(settings) s = {0};
    scoped(model) m = {0};
    scoped(task_outcome) outcome = {0};
    error err;
    bool done = settings_read(&s, &m, argv, &err);
    m.cancel_fd = interrupt_watch();
    done = done && task_run(&outcome, &s, &m, &err);
    return conclude(&outcome, &s, &m, done ? NULL : &err);
}
