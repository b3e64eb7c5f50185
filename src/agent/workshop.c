#include "agent/workshop.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/conversation.h"
#include "agent/display.h"
#include "agent/secret.h"
#include "base/file.h"
#include "base/result.h"
#include "base/text.h"
#include "client/approval_prompt.h"
#include "client/copy.h"
#include "client/interrupt.h"
#include "tools/reply.h"
#include "tools/tools.h"

static client_call hooks(void)
{
    return (client_call){.cancel_fd = interrupt_watch(),
                         .on_notice = client_say_notice,
                         .on_approval = approval_prompt_is_possible() ? approval_prompt : NULL};
}

bool workshop_is_interrupted(void)
{
    return poll(&(struct pollfd){interrupt_watch(), POLLIN, 0}, 1, 0) > 0;
}

static bool gather_inputs(tree_source *inputs, const settings *s, error *err)
{
    strlist_each (argument, &s->files) {
        autofree char *path = copy_argument_path(argument);
        if (!copy_add_argument(inputs, argument, err) || !secret_check_files(s->key, path, err))
            return false;
    }
    return true;
}

static bool check_profile(const profile *p, const char *key, error *err)
{
    owned(cJSON) *all = profile_to_json(p);
    autofree char *text = json_format(all);
    return !secret_is_in(key, bytes_of(text)) ||
           fail(err, ERROR_PROFILE,
                "profile %s holds the API key, which must not reach a sandbox; take it out",
                p->name);
}

static bool enter(workshop *w, tree_source *inputs, error *err)
{
    owned(cJSON) *request = offer_request(&w->offer, "put", NULL, err);
    client_call put = hooks();
    put.request = request;
    put.inputs = inputs;
    owned(cJSON) *result = request ? client_perform_once(&put) : result_from_error(err);
    w->is_new = text_equal(json_string(result, "session_state"), "new");
    return result_check(result, err);
}

bool workshop_open(workshop *out, const settings *s, error *err)
{
    autofree char *here = getcwd(NULL, 0);
    *out = (workshop){.destination = s->out ? path_join(here ? here : ".", s->out) : NULL};
    out->terms = (offer_terms){.out = out->destination, .session = s->session};
    strlist_add(&out->terms.profiles, s->profile);
    owned(tree_source) *inputs = tree_source_new();
    if (!gather_inputs(inputs, s, err) || (s->out && !copy_check_destination(s->out, err)) ||
        !offer_make(&out->offer, &out->terms, err) ||
        !check_profile(&out->offer.workspaces->settings, s->key, err))
        return false;
    out->tools = tools_list(&out->offer, err);
    return out->tools && enter(out, inputs, err);
}

void workshop_free(workshop *w)
{
    offer_withdraw(&w->offer);
    offer_free(&w->offer);
    strlist_free(&w->terms.profiles);
    cJSON_Delete(w->tools);
    free(w->destination);
}

bool workshop_runs(const workshop *w, const char *lang)
{
    return strlist_has(&w->offer.languages, lang) || strlist_get(&w->offer.aliases, lang);
}

/* Returns a reply of tools/reply.h, or NULL. */
static cJSON *call_tool(const workshop *w, const cJSON *call, error *err)
{
    if (workshop_is_interrupted()) {
        fail(err, ERROR_CANCELLED, "not run: the user interrupted the task");
        return NULL;
    }
    const char *name = json_string(call, "name");
    owned(cJSON) *arguments = message_call_arguments(call, err);
    display_call(name, arguments);
    if (!arguments || !tools_has(&w->offer, name, err))
        return NULL;
    tools_tidy_arguments(&w->offer, arguments);

    /* A connection for each call, since the broker may go while the model thinks. */
    owned(client) *broker = client_connect(BROKER_SHARED, err);
    return broker ? tools_call(name, &(tool_call){.offer = &w->offer,
                                                  .arguments = arguments,
                                                  .client = broker,
                                                  .hooks = hooks()})
                  : NULL;
}

cJSON *workshop_perform(const workshop *w, const cJSON *call)
{
    error err;
    owned(cJSON) *outcome = call_tool(w, call, &err);
    if (!outcome)
        outcome = reply_error(&err);
    const cJSON *text = json_get(outcome, "content")->child;
    cJSON *message = message_new("tool", json_string(text, "text"));
    if (text->next)
        message_add_text(message, "[pictures cannot be shown to you here]");
    json_set_text(message, "id", json_string(call, "id"));
    json_set_bool(message, "failed", json_is_true(outcome, "isError"));
    return message;
}
