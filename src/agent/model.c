#include "agent/model.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "agent/conversation.h"
#include "base/clock.h"

enum {
    FIRST_BACKOFF_MS = 500,
    LONGEST_BACKOFF_MS = 30000,
    LONGEST_RETRY_AFTER_MS = 120000,
    MOST_REQUEST_BYTES = 32 * MIB,
    BYTES_PER_TOKEN = 4, /* a guess, until the reply gives the count */
};

void model_free(model *m)
{
    server_disown(&m->server);
    window_free(&m->requests);
    window_free(&m->tokens);
}

static bool pause_for(const model *m, uint64_t milliseconds, error *err)
{
    uint64_t deadline = clock_ms() + milliseconds;
    do {
        if (poll(&(struct pollfd){m->cancel_fd, POLLIN, 0}, 1, clock_timeout(deadline)) > 0)
            return fail(err, ERROR_CANCELLED, "cancelled");
    } while (clock_ms() < deadline);
    return true;
}

static bool await_turn(model *m, uint64_t tokens, error *err)
{
    uint64_t for_requests = window_wait(&m->requests, 1, clock_ms()),
             for_tokens = window_wait(&m->tokens, tokens, clock_ms()),
             wait = MAX(for_requests, for_tokens);
    if (wait >= 1000)
        say("waiting %s for %s", format_duration(roundup(wait, 1000)).text,
            for_tokens > for_requests ? "--token-rate" : "--request-rate");
    if (!pause_for(m, wait, err))
        return false;
    window_spend(&m->requests, 1, clock_ms());
    return true;
}

static char *compose(const model *m, const briefing *b, const cJSON *messages)
{
    owned(cJSON) *turns = conversation_for_model(messages, m->uses_tools);
    owned(cJSON) *body = cJSON_CreateObject();
    m->dialect->write(body, &(prompt){m->name, m->uses_tools ? b->with_tools : b->without_tools,
                                      turns, m->uses_tools ? b->tools : NULL, m->max_tokens});
    return json_format(body);
}

static bool attempt(reply *out, response *r, model *m, const char *body, error *err)
{
    if (strlen(body) > MOST_REQUEST_BYTES)
        return fail(err, ERROR_TOO_LARGE, "the conversation is over %s; start afresh with --forget",
                    format_size(MOST_REQUEST_BYTES).text);
    uint64_t guess = strlen(body) / BYTES_PER_TOKEN;
    if (!await_turn(m, guess, err) || !server_post(r, m->server, body, m->cancel_fd, err))
        return false;
    if (!m->dialect->read(out, r->body))
        return fail(err, ERROR_MODEL, "the reply is not of the %s API; check --api and --base-url",
                    m->dialect->name);

    uint64_t used = out->input_tokens + out->output_tokens;
    window_spend(&m->tokens, used ? used : guess, clock_ms());
    bill_add(&m->bill, m->name, out->input_tokens, out->output_tokens);
    m->tools_proven = m->uses_tools;
    return true;
}

/* Servers agree on no status or code for this, but each names what it objects to. */
static bool rejects_tools(const model *m, const response *r)
{
    long status = r->status;
    if (!m->uses_tools || m->tools_proven || !r->body ||
        !(status == 400 || status == 404 || status == 422 || status == 500 || status == 501))
        return false;
    autofree char *words = json_format(r->body);
    return strcasestr(words, "tool") || strcasestr(words, "function call");
}

/* Doubles each time, less up to a quarter so that agents which failed together do not retry so. */
static uint64_t backoff(uint64_t failures)
{
    uint64_t full = MIN((uint64_t)FIRST_BACKOFF_MS << MIN(failures, 16), LONGEST_BACKOFF_MS);
    return full - clock_us() % (full / 4);
}

/* Changes something so that another attempt may succeed, or else leaves `err` standing. */
static bool recover(model *m, const response *r, uint64_t *failures, error *err)
{
    if (rejects_tools(m, r)) {
        say("%s; going on with fenced code blocks in place of tools", err->message);
        m->uses_tools = false;
        return true;
    }
    if (r->worth_retrying && r->retry_after_ms > LONGEST_RETRY_AFTER_MS) {
        fail_context(err, "told to come back in %s", format_duration(r->retry_after_ms).text);
    } else if (r->worth_retrying && *failures < m->retries) {
        uint64_t least = backoff((*failures)++), wait = MAX(r->retry_after_ms, least);
        say("%s; retrying in %s", err->message, format_duration(wait).text);
        return pause_for(m, wait, err);
    }
    if (!m->fallback || !(r->worth_retrying || r->status == 404))
        return false;
    say("%s; falling back to %s", err->message, m->fallback);
    m->name = take(m->fallback);
    m->tools_proven = false;
    *failures = 0;
    return true;
}

bool model_ask(reply *out, model *m, const briefing *b, const cJSON *messages, error *err)
{
    for (uint64_t failures = 0;;) {
        scoped(response) r = {0};
        autofree char *body = compose(m, b, messages);
        if (attempt(out, &r, m, body, err))
            return true;
        if (!recover(m, &r, &failures, err))
            return false;
    }
}
