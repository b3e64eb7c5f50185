/* run_code and run_command. */
#include "base/result.h"
#include "job/job.h"
#include "tools/reply.h"
#include "tools/tools.h"

enum { MOST_REFUSALS_NAMED = 5 };

/* More than a reply keeps, so that the broker's own cut falls in the part that is left out. */
#define CAPTURE (REPLY_MOST_TEXT + KIB)

void tool_note_refusals(cJSON *result, const tree_sink *sink)
{
    const strlist *refused = tree_sink_refused(sink);
    for (size_t i = 0; i < refused->count && i <= MOST_REFUSALS_NAMED; i++) {
        autofree char *note = i < MOST_REFUSALS_NAMED
                                  ? xformat("not copied to the user: %s", refused->items[i])
                                  : xformat("%zu more were not copied", refused->count - i);
        result_add_notice(result, note);
    }
}

/* Its members refer to those of `arguments`. */
static cJSON *make_job(const cJSON *arguments)
{
    static const char *const keys[][2] = {{"code", "code"},
                                          {"command", "command"},
                                          {"stdin", "stdin"},
                                          {"files", "files"},
                                          {"packages", "with"}};
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(keys); i++)
        cJSON_AddItemReferenceToObject(object, keys[i][1], json_get(arguments, keys[i][0]));
    const cJSON *timeout = json_get(arguments, "timeout");
    if (timeout)
        json_set_number(object, "timeout", timeout->valuedouble);
    return object;
}

static bool choose_repl(cJSON *request, const tool_call *call, error *err)
{
    const strlist *languages = &call->offer->repl_languages;
    if (!json_is_true(call->arguments, "repl"))
        return true;
    json_set_bool(request, "repl", true);
    return strlist_has(languages, json_string(request, "lang")) ||
           fail(err, ERROR_USAGE, "%s has no REPL here; leave out `repl`",
                json_string(request, "lang"));
}

cJSON *tool_run(const tool_call *call, error *err)
{
    owned(cJSON) *base = offer_request(call->offer, "run", call->arguments, err);
    owned(cJSON) *object = make_job(call->arguments);
    scoped(job) j = {0};
    client_call run = call->hooks;
    if (!base || !choose_repl(base, call, err) ||
        !job_read(&j, object, &(job_origin){.base = base}, err) || !job_prepare(&run, &j, err))
        return NULL;
    json_set_number(j.request, "capture", CAPTURE);

    const char *out = call->offer->terms->out;
    owned(tree_sink) *sink = out ? tree_sink_new_guarded(out, NULL) : NULL;
    run.outputs = sink;
    owned(cJSON) *result = client_perform(call->client, &run);
    if (sink)
        tool_note_refusals(result, sink);
    return reply_from_run(result);
}
