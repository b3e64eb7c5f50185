/* A client's messages to `ctrun mcp`, as far as the requests that they become. Calls run in turn,
 * and a stand-in answers for the broker. */
#include "fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"
#include "base/result.h"
#include "client/exchange.h"
#include "client/interrupt.h"
#include "client/locate.h"
#include "mcp/server.h"
#include "skill/verbatim.h"

/* SIGALRM is libFuzzer's. */
STAND_IN(int, interrupt_watch, void)
{
    return -1;
}

STAND_IN(bool, thread_spawn, void *(*body)(void *), void *argument, UNUSED error *err)
{
    body(argument);
    return true;
}

STAND_IN(int, broker_locate, UNUSED pid_t *child, UNUSED broker_choice choice, UNUSED error *err)
{
    return open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void ask_for_approval(const client_call *call, const char *code)
{
    owned(cJSON) *question = cJSON_CreateObject();
    json_set_text(question, "risk", "high");
    json_set_text(question, "profile", "governed");
    json_set_text(question, "reason", "a rule");
    json_set_text(question, "action", code);
    require(!call->on_approval(call->context, question));
}

/* The file that is read holds its own path. */
static void send_file(tree_sink *sink, const char *path)
{
    error err;
    scoped(buffer) entry = {0};
    tree_entry_write(&entry, &(tree_entry){.path = "file"});
    require(tree_sink_feed(sink, &(frame){FRAME_ENTRY, 1, buffer_bytes(&entry)}, &err));
    require(tree_sink_feed(sink, &(frame){FRAME_CONTENT, 1, bytes_of(path)}, &err));
}

STAND_IN(cJSON *, exchange_call, UNUSED connection *c, const client_call *call, UNUSED error *err)
{
    const cJSON *request = call->request, *override;
    require(json_is_true(request, "untrusted") && fuzz_is_printable(request));
    require(cJSON_GetArraySize(json_get(request, "grants")) == 0);
    cJSON_ArrayForEach (override, json_get(request, "overrides"))
        require(text_starts_with(override->valuestring, "limits."));

    autofree char *code = text_make_plain(call->code);
    call->on_notice(call->context, code);
    if (call->on_approval)
        ask_for_approval(call, code);
    if (call->outputs)
        send_file(call->outputs, json_string(request, "path"));
    cJSON *result = result_new();
    json_set_text(result, "stdout", code);
    cJSON_AddArrayToObject(result, "entries");
    return result;
}

static const offer *shared_offer(void)
{
    static char *profiles[] = {"code-exec", "coding", NULL};
    static const offer_terms terms = {.profiles = {profiles, COUNT(profiles) - 1}};
    static offer o;
    error err;
    require(o.terms || (setenv("CTRUN_HOME", "/dev/null", 1) == 0 && offer_make(&o, &terms, &err)));
    return &o;
}

static void check_message(bytes text)
{
    error err;
    owned(cJSON) *message = verbatim_parse(text, &err);
    require(text_equal(json_string(message, "jsonrpc"), "2.0"));
    require(
        json_get(message, "method") ||
        (json_get(message, "id") && !json_get(message, "result") != !json_get(message, "error")));
}

void fuzz(bytes input)
{
    autoclose int in = fuzz_open(input), out = fuzz_open((bytes){0});
    require(dup2(in, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0);
    error err;
    server_run(shared_offer(), &err);

    scoped(buffer) written = {0};
    require(lseek(out, 0, SEEK_SET) == 0 && file_read_fd(&written, out, "stdout", GIB, &err));
    while (written.size > 0) {
        const char *end = memchr(written.data, '\n', written.size);
        require(end);
        check_message((bytes){written.data, (size_t)(end - written.data)});
        buffer_consume(&written, (size_t)(end + 1 - written.data));
    }
}
