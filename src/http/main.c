/* ctrun serve: runs code for many tenants over HTTP. */
#include <signal.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/process.h"
#include "base/result.h"
#include "http/brokers.h"
#include "http/server.h"
#include "http/token_command.h"

enum { SWEEP_MS = 500, DRAIN_CHECK_MS = 20, CANCEL_PATIENCE_MS = 8000 };

typedef struct {
    const char *listen, *most_body, *transfer, *drain;
    bool stop_broker;
    request_limits limits;
    uint64_t drain_ms;
} settings;

#define AT(field) offsetof(settings, field)

static const option options[] = {
    {"listen", 0, OPTION_TEXT, AT(listen), "127.0.0.1:8750", "the address; port 0 picks one"},
    {"max-body", 0, OPTION_TEXT, AT(most_body), "128m", "the largest job or file"},
    {"transfer-timeout", 0, OPTION_TEXT, AT(transfer), "2m", "to send a body, or read a reply"},
    {"drain", 0, OPTION_TEXT, AT(drain), "30s", "how long calls may go on after SIGTERM"},
    {"stop-broker", 0, OPTION_FLAG, AT(stop_broker), NULL,
     "end as `ctrun stop` does, where nothing else uses the broker"},
    {0},
};

static const subcommand commands[] = {
    {"token", token_command, "make, list and revoke the tenants' tokens"},
    {0},
};

static bool read_settings(settings *out, char **argv, error *err)
{
    static const command_line line = {
        .usage = "serve [OPTIONS]\nserve token add|ls|rm ...",
        .description = "Runs code for many tenants over HTTP. Each bearer token is a tenant.",
        .examples = "ctrun serve token add acme\nctrun serve",
        .options = {options},
        .commands = commands,
    };
    *out = (settings){"127.0.0.1:8750", "128m", "2m", .drain = "30s"};
    scoped(strlist) operands = {0};
    if (!options_parse(out, &operands, &line, argv, err))
        return false;
    if (operands.count > 0)
        return fail(err, ERROR_USAGE, "unknown command \"%s\"; `ctrun serve` has only `token`",
                    operands.items[0]);
    if (!parse_size(&out->limits.most_body, out->most_body, err))
        return fail_context(err, "--max-body");
    if (!parse_duration(&out->limits.transfer_ms, out->transfer, err))
        return fail_context(err, "--transfer-timeout");
    return parse_duration(&out->drain_ms, out->drain, err) || fail_context(err, "--drain");
}

/* Threads inherit the mask, so the signals reach only await_signal. */
static void set_up_process(sigset_t *stop_signals)
{
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGTERM);
    sigaddset(stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, stop_signals, NULL);
    process_raise_file_limit();
}

static bool await_signal(const sigset_t *signals, long ms)
{
    return sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = ms * 1000000}) > 0;
}

/* A further signal ends the wait. */
static void await_calls(const sigset_t *signals, uint64_t patience_ms)
{
    uint64_t deadline = clock_ms() + patience_ms;
    while (peers_sweep() > 0 && clock_ms() < deadline && !await_signal(signals, DRAIN_CHECK_MS))
        continue;
}

/* Takes over `order`. */
static bool tell(client *broker, cJSON *order)
{
    owned(cJSON) *result = client_perform(broker, &(client_call){.request = order});
    cJSON_Delete(order);
    error err;
    if (result_check(result, &err))
        return true;
    say("%s", err.message);
    return false;
}

/* The local user may be working with the same broker, so only the tenants' sessions are touched. */
static int save_sessions(void)
{
    error err;
    owned(client) *broker = client_connect(BROKER_RUNNING, &err);
    if (!broker)
        return err.code == ERROR_NOT_FOUND ? 0 : error_report(&err);

    bool saved = true;
    for (const tenant *t = tenants_first(); t; t = t->next)
        saved &= tell(broker, brokers_request("session.put_away", t->name, NULL));
    return saved ? 0 : EXIT_CTRUN_ERROR;
}

int main(int argc, char **argv)
{
    const subcommand *command = argc > 1 ? subcommand_find(commands, argv[1]) : NULL;
    if (command)
        return command->run(argv + 1);

    settings given;
    size_t token_count;
    error err;
    if (!read_settings(&given, argv, &err) || !tenants_load(&token_count, &err))
        return error_report(&err);
    sigset_t stop_signals;
    set_up_process(&stop_signals);
    server *s = server_start(given.listen, given.limits, &err);
    if (!s)
        return error_report(&err);
    if (token_count == 0)
        say("nobody has a token yet; make one with `ctrun serve token add NAME`");

    while (!await_signal(&stop_signals, SWEEP_MS))
        peers_sweep();

    server_drain(s);
    say("stopping: calls have %s to end, and then sessions are saved",
        format_duration(given.drain_ms).text);
    await_calls(&stop_signals, given.drain_ms);
    peers_cancel_all();
    await_calls(&stop_signals, CANCEL_PATIENCE_MS);
    server_stop(s);
    if (!given.stop_broker)
        return save_sessions();

    /* All of them: after an upgrade, the sessions are with the broker of the build before. */
    size_t stopped;
    return client_stop_brokers(&stopped, &err) ? 0 : error_report(&err);
}
