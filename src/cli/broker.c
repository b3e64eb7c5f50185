/* warm, status and stop. */
#include <unistd.h>

#include "base/listing.h"
#include "base/result.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/remarks.h"
#include "client/client.h"
#include "client/interrupt.h"
#include "client/sandbox_options.h"

typedef struct {
    sandbox_options sandbox;
    bool json;
    strlist operands;
} flags;

static const option json_option[] = {
    {"json", 0, OPTION_FLAG, offsetof(flags, json), NULL, "print JSON"},
    {0},
};

static void flags_free(flags *f)
{
    sandbox_options_free(&f->sandbox);
    strlist_free(&f->operands);
}

static bool read_flags(flags *f, const command_line *line, char **argv, error *err)
{
    return options_parse(f, &f->operands, line, argv, err) &&
           operands_check(&f->operands, 0, 0, line, err);
}

int command_warm(char **argv)
{
    static const command_line line = {
        .usage = "warm [OPTIONS]",
        .description =
            "Starts the sandboxes that runs with these options will use, and returns when\n"
            "that pool is full.",
        .examples = "ctrun warm\nctrun warm -p data-science",
        .options = {sandbox_option_table, json_option},
    };
    scoped(flags) f = {0};
    owned(cJSON) *request = client_request("warm");
    error err;
    if (!read_flags(&f, &line, argv, &err) || !sandbox_options_apply(request, &f.sandbox, &err))
        return listing_fail(&err, f.json);

    owned(cJSON) *result = client_perform_once(
        &(client_call){request, .cancel_fd = interrupt_watch(), .on_notice = client_say_notice});
    if (!f.json && json_get(result, "ready"))
        printf("%g ready\n", json_number(result, "ready", 0));
    return remarks_conclude(result, f.json);
}

static void print_capacity(const cJSON *capacity)
{
    printf("capacity  %.0f of %.0f calls, with %s of %s\n", json_number(capacity, "running", 0),
           json_number(capacity, "calls", 0),
           format_size(json_count(capacity, "memory_taken")).text,
           format_size(json_count(capacity, "memory")).text);
    printf("queue     %.0f of %.0f, and %.0f refused\n", json_number(capacity, "queued", 0),
           json_number(capacity, "queue", 0), json_number(capacity, "refused", 0));
}

static void print_status(const cJSON *status)
{
    static const column columns[] = {
        {"BACKEND", "backend", COLUMN_PLAIN},    {"IMAGE", "image", COLUMN_PLAIN},
        {"BOOTED", "interpreter", COLUMN_PLAIN}, {"MEMORY", "memory", COLUMN_SIZE},
        {"CPUS", "cpus", COLUMN_PLAIN},          {"READY", "ready", COLUMN_PLAIN},
        {"TARGET", "target", COLUMN_PLAIN},      {0},
    };
    if (!json_is_true(status, "running")) {
        puts("No broker is running. The next run starts one.");
        return;
    }
    const char *engine = json_string(status, "engine");
    printf("broker    pid %.0f, up %.0fs\n", json_number(status, "pid", 0),
           json_number(status, "uptime_ms", 0) / 1000);
    printf("engine    %s\n", engine ? engine : "none found");
    printf("runs      %.0f, with %.0f under way\n", json_number(status, "runs", 0),
           json_number(status, "active", 0));
    print_capacity(json_get(status, "capacity"));
    printf("sessions  %.0f live\n", json_number(status, "sessions", 0));
    if (cJSON_GetArraySize(json_get(status, "pools")) > 0) {
        puts("");
        listing_print(json_get(status, "pools"), columns, false);
    }
}

int command_status(char **argv)
{
    static const command_line line = {
        .usage = "status [--json]",
        .description =
            "Shows the broker, its load, its pool and its live sessions. It starts nothing.",
        .options = {json_option},
    };
    scoped(flags) f = {0};
    error err;
    if (!read_flags(&f, &line, argv, &err))
        return listing_fail(&err, f.json);

    owned(client) *broker = client_connect(BROKER_RUNNING, &err);
    owned(cJSON) *request = client_request("status");
    owned(cJSON) *result =
        broker ? client_perform(broker, &(client_call){.request = request}) : NULL;
    if (broker ? !result_check(result, &err) : err.code != ERROR_NOT_FOUND)
        return listing_fail(&err, f.json);

    owned(cJSON) *status =
        broker ? cJSON_DetachItemFromObject(result, "broker") : cJSON_CreateObject();
    json_set_bool(status, "running", broker != NULL);
    if (f.json)
        json_write_line(STDOUT_FILENO, status);
    else
        print_status(status);
    return 0;
}

int command_stop(char **argv)
{
    static const command_line line = {
        .usage = "stop [--json]",
        .description =
            "Cancels the runs under way, saves the live sessions, removes every sandbox and\n"
            "stops your brokers. The next run starts one again.",
        .options = {json_option},
    };
    scoped(flags) f = {0};
    error err;
    size_t stopped;
    if (!read_flags(&f, &line, argv, &err) || !client_stop_brokers(&stopped, &err))
        return listing_fail(&err, f.json);
    if (f.json)
        printf("{\"stopped\":%zu}\n", stopped);
    return 0;
}
