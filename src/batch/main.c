/* ctrun batch */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "batch/batch.h"
#include "client/client.h"
#include "client/sandbox_options.h"

enum { MOST_WORKERS = 256 };

typedef struct {
    sandbox_options sandbox;
    const char *jobs;
    bool reuse;
    strlist operands;
} arguments;

static const option batch_options[] = {
    {"jobs", 'j', OPTION_TEXT, offsetof(arguments, jobs), "N",
     "run this many at once (default: as many as the CPUs can serve)"},
    {"reuse", 0, OPTION_FLAG, offsetof(arguments, reuse), NULL,
     "let jobs take turns in a container that is wiped between them"},
    {0},
};

static const command_line batch_line = {
    .usage = "batch [OPTIONS] JOBS.jsonl\nbatch [OPTIONS] -",
    .description =
        "Runs each line of JSON as a job in a fresh sandbox, and prints one result a line\n"
        "in the same order. A job has one of code, file and command, and may have id,\n"
        "lang, args, cwd, with, stdin, env, files, timeout, memory and cases.",
    .examples = "ctrun batch jobs.jsonl > results.jsonl\n"
                "ctrun batch --reuse -j 8 --timeout 3s jobs.jsonl > results.jsonl\n"
                "echo '{\"code\": \"print(input())\", \"cases\": [{\"stdin\": \"a\"}]}' | "
                "ctrun batch -",
    .options = {batch_options, sandbox_option_table},
};

static void arguments_free(arguments *a)
{
    sandbox_options_free(&a->sandbox);
    strlist_free(&a->operands);
}

/* Jobs that are capped at a part of a CPU can share it without slowing each other. */
static bool count_workers(size_t *out, const char *given, double cpus_each, error *err)
{
    cpu_set_t cpus;
    uint64_t count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus) : 1;
    count = (uint64_t)((double)count / MIN(MAX(cpus_each, 0.25), 1));
    if (given && (!parse_count(&count, given, err) || count < 1 || count > MOST_WORKERS))
        return fail(err, ERROR_USAGE, "-j takes a number from 1 to %d", MOST_WORKERS);
    *out = MIN(count, MOST_WORKERS);
    return true;
}

static bool open_input(batch_settings *s, const strlist *operands, error *err)
{
    if (operands->count != 1)
        return fail(err, ERROR_USAGE, "give one file of jobs, or - for stdin");
    const char *path = operands->items[0];
    bool is_stdin = text_equal(path, "-");
    s->input_name = is_stdin ? "stdin" : path;
    s->input = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return s->input >= 0 || fail_errno(err, ERROR_IO, "cannot read %s", path);
}

/* A bad flag gets one message, not one for each job. */
static bool check_flags(double *cpus_each, const cJSON *base, error *err)
{
    owned(cJSON) *request = cJSON_Duplicate(base, true);
    json_set_text(request, "op", "describe");
    /* What is a package depends on each job's language. */
    cJSON_DeleteItemFromObject(request, "with");
    owned(cJSON) *result = client_perform_once(&(client_call){.request = request});
    *cpus_each = json_number(json_get(json_get(result, "settings"), "limits"), "cpus", 1);
    return result_check(result, err);
}

int main(int argc, char **argv)
{
    (void)argc;
    signal(SIGPIPE, SIG_IGN);
    scoped(arguments) a = {0};
    owned(cJSON) *base = client_request("run");
    batch_settings settings = {.base = base};
    double cpus_each;
    error err;
    if (!options_parse(&a, &a.operands, &batch_line, argv, &err) ||
        !sandbox_options_apply(base, &a.sandbox, &err) ||
        !open_input(&settings, &a.operands, &err) || !check_flags(&cpus_each, base, &err) ||
        !count_workers(&settings.workers, a.jobs, cpus_each, &err))
        return error_report(&err);

    if (a.reuse)
        json_set_bool(base, "hold", true);
    return batch_run(&settings);
}
