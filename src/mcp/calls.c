#include "mcp/calls.h"

#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"
#include "client/spares.h"
#include "mcp/approval.h"
#include "tools/reply.h"
#include "tools/tools.h"

enum { MOST_CALLS = 64 };
#define QUESTION_KEY "approval"

typedef struct call {
    LIST_ENTRY(call) link;
    calls *all;
    char *name;
    cJSON *arguments;
    bool stateless, can_elicit;
    int cancel_fd;
    unsigned notices;

    /* Under the lock. */
    cJSON *id;             /* of the request that awaits the result; NULL if none does */
    cJSON *progress_token; /* of the same, if it has one */
    bool cancelled;
    random_id ticket; /* names the open question; empty if there is none */
    bool approved;
} call;

struct calls {
    const offer *offer;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, call) running;
    size_t count;
};

static void call_delete(call *c)
{
    free(c->name);
    cJSON_Delete(c->arguments);
    cJSON_Delete(c->id);
    cJSON_Delete(c->progress_token);
    close_fd(&c->cancel_fd);
    free(c);
}

static void attach(call *c, const rpc_request *request)
{
    const cJSON *token = json_get(json_get(request->params, "_meta"), "progressToken");
    cJSON_Delete(c->progress_token);
    c->progress_token = cJSON_Duplicate(token, true);
    c->id = cJSON_Duplicate(request->id, true);
}

/* Answers the request that awaits the call, if one does. */
static void answer(call *c, cJSON *result)
{
    pthread_mutex_lock(&c->all->lock);
    owned(cJSON) *id = take(c->id);
    cJSON_Delete(take(c->progress_token));
    pthread_mutex_unlock(&c->all->lock);
    if (id)
        rpc_answer(id, c->stateless, result);
    else
        cJSON_Delete(result);
}

static void report_progress(void *context, const char *line)
{
    call *c = context;
    pthread_mutex_lock(&c->all->lock);
    cJSON *token = c->id ? cJSON_Duplicate(c->progress_token, true) : NULL;
    pthread_mutex_unlock(&c->all->lock);
    if (!token)
        return;
    cJSON *params = cJSON_CreateObject();
    json_set(params, "progressToken", token);
    json_set_number(params, "progress", ++c->notices);
    json_set_text(params, "message", line);
    rpc_send(NULL, "notifications/progress", params);
}

/* Approval */

static cJSON *require_input(cJSON *form, const char *ticket)
{
    cJSON *result = cJSON_CreateObject();
    json_set_text(result, "resultType", "input_required");
    json_set_text(result, "requestState", ticket);
    cJSON *request =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "inputRequests"), QUESTION_KEY);
    json_set_text(request, "method", "elicitation/create");
    json_set(request, "params", form);
    return result;
}

static random_id open_question(call *c)
{
    LOCKED(&c->all->lock);
    c->approved = false;
    c->ticket = random_id_new();
    return c->ticket;
}

/* False if the question is closed without an answer. */
static bool await_answer(call *c, uint64_t patience_ms)
{
    LOCKED(&c->all->lock);
    uint64_t deadline = clock_ms() + patience_ms;
    while (*c->ticket.text && !c->cancelled &&
           clock_wait(&c->all->changed, &c->all->lock, deadline))
        continue;
    bool answered = !*c->ticket.text;
    c->ticket = (random_id){0};
    return answered;
}

static bool ask(void *context, const cJSON *question)
{
    call *c = context;
    cJSON *form = approval_form(question, c->arguments);
    random_id ticket = open_question(c);
    if (c->stateless)
        answer(c, require_input(form, ticket.text));
    else
        rpc_send(ticket.text, "elicitation/create", form);
    if (await_answer(c, json_count(question, "wait_ms")))
        return c->approved;

    if (!c->stateless) {
        cJSON *params = cJSON_CreateObject();
        json_set_text(params, "requestId", ticket.text);
        rpc_send(NULL, "notifications/cancelled", params);
    }
    return false;
}

static call *find_asking(const calls *all, const char *ticket)
{
    call *c;
    LIST_FOREACH (c, &all->running, link)
        if (*c->ticket.text && !c->cancelled && text_equal(c->ticket.text, ticket))
            return c;
    return NULL;
}

static void close_question(call *c, const cJSON *response)
{
    c->approved = approval_is_given(response);
    c->ticket = (random_id){0};
    pthread_cond_broadcast(&c->all->changed);
}

void calls_take_answer(calls *all, const char *ticket, const cJSON *response)
{
    LOCKED(&all->lock);
    call *c = find_asking(all, ticket);
    if (c && !c->stateless)
        close_question(c, response);
}

/* Any other retry is a new call, whatever answers it carries, and is asked about anew. */
static bool resume(calls *all, const call *retry, const rpc_request *request)
{
    LOCKED(&all->lock);
    call *c = find_asking(all, json_string(request->params, "requestState"));
    if (!c || c->id || !text_equal(c->name, retry->name))
        return false;
    autofree char *asked = json_format(c->arguments), *now = json_format(retry->arguments);
    if (!text_equal(asked, now))
        return false;
    attach(c, request);
    close_question(c, json_get(json_get(request->params, "inputResponses"), QUESTION_KEY));
    return true;
}

/* A call's life */

static cJSON *perform(call *c)
{
    error err;
    client *connection = spares_take(&err);
    if (!connection)
        return reply_error(&err);
    client_call hooks = {.cancel_fd = c->cancel_fd,
                         .context = c,
                         .on_notice = report_progress,
                         .on_approval = c->can_elicit ? ask : NULL};
    cJSON *reply =
        tools_call(c->name, &(tool_call){c->all->offer, c->arguments, connection, hooks});
    spares_return(connection);
    return reply;
}

static void retire(call *c)
{
    calls *all = c->all;
    LOCKED(&all->lock);
    LIST_REMOVE(c, link);
    all->count--;
    call_delete(c);
    pthread_cond_broadcast(&all->changed);
}

static void *work(void *argument)
{
    call *c = argument;
    answer(c, perform(c));
    retire(c);
    return NULL;
}

static bool enlist(call *c, error *err)
{
    calls *all = c->all;
    LOCKED(&all->lock);
    LIST_INSERT_HEAD(&all->running, c, link);
    if (++all->count > MOST_CALLS)
        return fail(err, ERROR_OVERLOADED, "%d calls are under way; wait for some to end",
                    MOST_CALLS);
    c->cancel_fd = eventfd(0, EFD_CLOEXEC);
    return c->cancel_fd >= 0 || fail_errno(err, ERROR_IO, "cannot start the call");
}

static bool check_params(const offer *o, const char *name, const cJSON *arguments, error *err)
{
    if (!name || !(!arguments || cJSON_IsNull(arguments) || cJSON_IsObject(arguments)))
        return fail(err, ERROR_USAGE, "a call needs a \"name\", and \"arguments\" is an object");
    return tools_has(o, name, err);
}

void calls_start(calls *all, const rpc_request *request)
{
    const char *name = json_string(request->params, "name");
    cJSON *arguments = json_get(request->params, "arguments");
    error err;
    if (!check_params(all->offer, name, arguments, &err)) {
        rpc_refuse(request->id, RPC_INVALID_PARAMS, err.message, NULL);
        return;
    }

    call *c = NEW(call);
    *c = (call){
        .all = all,
        .name = xstrdup(name),
        .arguments = cJSON_IsObject(arguments)
                         ? cJSON_DetachItemViaPointer(request->params, arguments)
                         : cJSON_CreateObject(),
        .stateless = request->stateless,
        .can_elicit = request->can_elicit,
        .cancel_fd = -1,
    };
    tools_tidy_arguments(all->offer, c->arguments);
    if (request->stateless && resume(all, c, request)) {
        call_delete(c);
        return;
    }
    attach(c, request);
    if (!enlist(c, &err) || !thread_spawn(work, c, &err)) {
        answer(c, reply_error(&err));
        retire(c);
    }
}

static void cancel(call *c)
{
    c->cancelled = true;
    cJSON_Delete(take(c->id));
    eventfd_write(c->cancel_fd, 1);
    pthread_cond_broadcast(&c->all->changed);
}

void calls_cancel(calls *all, const cJSON *id)
{
    LOCKED(&all->lock);
    call *c;
    LIST_FOREACH (c, &all->running, link)
        if (cJSON_Compare(c->id, id, true))
            cancel(c);
}

calls *calls_new(const offer *o)
{
    calls *all = NEW(calls);
    *all =
        (calls){.offer = o, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return all;
}

void calls_free(calls *all)
{
    pthread_mutex_lock(&all->lock);
    call *c;
    LIST_FOREACH (c, &all->running, link)
        cancel(c);
    while (all->count > 0)
        pthread_cond_wait(&all->changed, &all->lock);
    pthread_mutex_unlock(&all->lock);
    free(all);
}
