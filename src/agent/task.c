#include "agent/task.h"

#include "agent/conversation.h"
#include "agent/display.h"
#include "agent/fence.h"
#include "agent/secret.h"
#include "agent/workshop.h"
#include "base/embed.h"
#include "tools/describe.h"

/* Without it, one reply could get round the limit on steps. */
enum { MOST_CALLS_IN_A_STEP = 64 };

extern const embedded_file agent_prompts[];

typedef struct {
    const settings *settings;
    model *model;
    workshop workshop;
    briefing briefing;
    cJSON *messages;
    conversation_file file; /* has no path unless the session is named */
} task;

static void task_free(task *t)
{
    workshop_free(&t->workshop);
    conversation_file_free(&t->file);
    cJSON_Delete(t->messages);
    free(t->briefing.without_tools);
}

void task_outcome_free(task_outcome *o)
{
    free(o->answer);
}

/* The one way into the conversation, and so to the terminal, the sandbox and the disk. */
static const cJSON *record(task *t, cJSON *message)
{
    secret_hide_within(t->settings->key, message);
    cJSON_AddItemToArray(t->messages, message);
    return message;
}

static bool save(const task *t, error *err)
{
    return !t->file.path || conversation_save(&t->file, t->messages, err);
}

/* What a removed session left under the same name is about files that are gone. */
static bool recall(task *t, error *err)
{
    const settings *s = t->settings;
    if (!s->session)
        return true;
    return conversation_file_open(&t->file, s->session, err) &&
           (s->forget || t->workshop.is_new ? save(t, err)
                                            : conversation_load(t->messages, &t->file, err));
}

static void brief(task *t)
{
    buffer fences = {0};
    buffer_append_text(&fences, embedded_find(agent_prompts, "fences.txt")->content.data);
    describe_offer(&fences, &t->workshop.offer);
    t->briefing = (briefing){.tools = t->workshop.tools,
                             .with_tools = embedded_find(agent_prompts, "tools.txt")->content.data,
                             .without_tools = buffer_take_text(&fences)};
    record(t, message_new("user", buffer_text(&t->settings->task)));
}

/* A message whose calls are the code blocks of `text`. */
static cJSON *read_blocks(const task *t, const char *text)
{
    cJSON *message = message_new("assistant", NULL);
    owned(cJSON) *blocks = fence_find_all(text);
    const cJSON *block;
    cJSON_ArrayForEach (block, blocks)
        if (workshop_runs(&t->workshop, json_string(block, "language")))
            message_add_call(message, NULL, "run_code", block);
    return message;
}

static bool check_reply(const reply *r, const cJSON *calls, error *err)
{
    if (r->cut_short)
        return fail(err, ERROR_MODEL,
                    "the reply was cut short, so none of it ran; raise --max-tokens, or the "
                    "server's context size");
    if (cJSON_GetArraySize(calls) > MOST_CALLS_IN_A_STEP)
        return fail(err, ERROR_MODEL, "the reply asks for over %d calls, so none ran; try again",
                    MOST_CALLS_IN_A_STEP);
    return calls || *json_string(r->message, "text") ||
           fail(err, ERROR_MODEL, "the model's reply is empty; try again, or another --model");
}

/* Every call gets a result, even after Ctrl-C, or no endpoint would take the conversation up. */
static void perform_calls(task *t, const cJSON *calls, bool from_blocks)
{
    const cJSON *call;
    cJSON_ArrayForEach (call, calls) {
        owned(cJSON) *result = workshop_perform(&t->workshop, call);
        autofree char *text = secret_hide(t->settings->key, json_string(result, "text")),
                      *report = xformat("Result of running the block:\n%s", text);
        display_result(text);
        record(t, from_blocks ? message_new("user", report) : take(result));
    }
}

static bool take_step(task_outcome *out, task *t, error *err)
{
    owned(cJSON) *draft = message_new("assistant", NULL);
    reply r = {.message = draft};
    if (!model_ask(&r, t->model, &t->briefing, t->messages, err))
        return false;
    out->steps++;

    const char *text = json_string(record(t, take(draft)), "text");
    bool from_blocks = !t->model->uses_tools && !json_get(r.message, "calls");
    owned(cJSON) *blocks = from_blocks ? read_blocks(t, text) : NULL;
    const cJSON *calls = json_get(from_blocks ? blocks : r.message, "calls");
    bool usable = check_reply(&r, calls, err);
    if (usable && !calls)
        out->answer = xstrdup(text);
    else
        display_text(stderr, "  ", text);
    if (!usable)
        return false;
    perform_calls(t, calls, from_blocks);
    return save(t, err);
}

bool task_run(task_outcome *out, const settings *s, model *m, error *err)
{
    scoped(task) t = {.settings = s, .model = m, .messages = cJSON_CreateArray()};
    if (!workshop_open(&t.workshop, s, err) || !recall(&t, err))
        return false;
    brief(&t);
    while (!out->answer && out->steps < s->most_steps)
        if (!take_step(out, &t, err))
            return false;
    return out->answer || !workshop_is_interrupted() || fail(err, ERROR_CANCELLED, "cancelled");
}
