/* An audit log, with its head as the second part; or a model's reply, in each dialect. */
#include "fuzz.h"

#include "agent/conversation.h"
#include "agent/dialect.h"
#include "agent/fence.h"
#include "audit/reader.h"
#include "audit/report.h"
#include "audit/verify.h"

static bool count_line(void *count, const log_line *line, UNUSED error *err)
{
    require(line->text.size == 0 || !memchr(line->text.data, '\n', line->text.size));
    ++*(uint64_t *)count;
    return true;
}

static void check_log(bytes input)
{
    bytes log = fuzz_part(&input);
    fuzz_write(STORE_CURRENT, log);
    fuzz_write(STORE_HEAD, input);

    error err;
    uint64_t lines = 0, last = 0;
    require(audit_tail(fuzz_folder(), UINT32_MAX, false, count_line, &lines, &err));
    require(audit_tail(fuzz_folder(), 2, false, count_line, &last, &err) && last <= lines);

    verification v;
    require(audit_verify(&v, fuzz_folder(), &(verify_options){0}, &err));
    require(*v.problem ? v.records <= lines : v.records == lines);

    owned(cJSON) *report = audit_report(fuzz_folder(), &(report_filter){0}, &err);
    require(!report ||
            json_count(report, "records") + json_count(report, "unreadable_lines") == lines);
}

/* Whatever a model says can be sent back to it, and to any other. */
static void check_history(const cJSON *messages, bool with_tools)
{
    owned(cJSON) *turns = conversation_for_model(messages, with_tools);
    for (const dialect *const *d = dialects; *d; d++) {
        owned(cJSON) *body = cJSON_CreateObject();
        (*d)->write(body, &(prompt){.model = "model", .system = "system", .messages = turns});
        require(fuzz_is_printable(body));
    }
}

static void check_reply(const dialect *d, const cJSON *body)
{
    owned(cJSON) *messages = cJSON_CreateArray();
    reply r = {.message = message_new("assistant", NULL)};
    cJSON_AddItemToArray(messages, r.message);
    if (!d->read(&r, body))
        return;
    owned(cJSON) *blocks = fence_find_all(json_string(r.message, "text"));
    require(fuzz_is_printable(blocks) && fuzz_is_printable(messages));
    check_history(messages, true);
    check_history(messages, false);
}

void fuzz(bytes input)
{
    check_log(input);

    error err;
    uint64_t when;
    autofree char *text = xstrndup(input.data, input.size);
    report_parse_time(&when, text, &err);

    owned(cJSON) *body = json_parse(input, &err);
    for (const dialect *const *d = dialects; body && *d; d++)
        check_reply(*d, body);
}
