#include "agent/settings.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/secret.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spelling.h"
#include "base/text.h"
#include "profile/schema.h"

enum { MOST_TASK_BYTES = 1 * MIB };

#define AT(field) offsetof(settings, field)

/* These are also the keys of agent.yaml, with _ for -. */
static const option model_options[] = {
    {"model", 'm', OPTION_TEXT, AT(model), "NAME", "the model to ask"},
    {"api", 0, OPTION_TEXT, AT(api), "openai|anthropic", "the model's API (default: openai)"},
    {"base-url", 0, OPTION_TEXT, AT(base_url), "URL", "where that API is served"},
    {"fallback-model", 0, OPTION_TEXT, AT(fallback_model), "NAME", "ask this one if that fails"},
    {"max-steps", 0, OPTION_TEXT, AT(max_steps), "20", "stop after this many replies"},
    {"max-tokens", 0, OPTION_TEXT, AT(max_tokens), "N", "the longest reply"},
    {"retries", 0, OPTION_TEXT, AT(retries), "4", "repeat a failed request this often"},
    {"request-timeout", 0, OPTION_TEXT, AT(request_timeout), "10m", "wait this long for a reply"},
    {"request-rate", 0, OPTION_TEXT, AT(request_rate), "N/m", "make at most this many requests"},
    {"token-rate", 0, OPTION_TEXT, AT(token_rate), "N/m", "use at most this many tokens"},
    {"price", 0, OPTION_LIST, AT(prices), "MODEL=IN,OUT", "the cost of a million tokens"},
    {0},
};

static const option task_options[] = {
    {"profile", 'p', OPTION_TEXT, AT(profile), "PROFILE|FILE",
     "how to confine it (default: governed)"},
    {"file", 'f', OPTION_LIST, AT(files), "SRC[:DEST]", "copy a file or folder into /work"},
    {"out", 'o', OPTION_TEXT, AT(out), "DIR", "copy out what the agent creates or changes"},
    {"session", 's', OPTION_TEXT, AT(session), "SESSION", "keep the sandbox and the conversation"},
    {"forget", 0, OPTION_FLAG, AT(forget), NULL, "start the session's conversation afresh"},
    {"no-tools", 0, OPTION_FLAG, AT(no_tools), NULL, "run the model's fenced code blocks"},
    {"json", 0, OPTION_FLAG, AT(json), NULL, "print one JSON result in place of the answer"},
    {0},
};

static const command_line agent_line = {
    .usage = "agent [OPTIONS] TASK\nagent [OPTIONS] -",
    .description =
        "Has a language model work on TASK in a sandbox, and prints its answer. The key\n"
        "comes from OPENAI_API_KEY or ANTHROPIC_API_KEY.",
    .examples = "ctrun agent -m MODEL -f sales.csv -o out 'Total the sales by month'\n"
                "ctrun agent -m MODEL --api anthropic -s report 'Now add a chart'\n"
                "ctrun agent -m local --base-url http://127.0.0.1:8080/v1 'What is 2**100?'",
    .options = {model_options, task_options},
};

void settings_free(settings *s)
{
    strlist_free(&s->files);
    strlist_free(&s->prices);
    strlist_free(&s->operands);
    document_free(&s->defaults);
    buffer_free(&s->task);
    free(s->key);
}

static bool apply_default(settings *s, const option *o, const node *entry, error *err)
{
    void *place = (char *)s + o->offset;
    if (o->kind == OPTION_TEXT) {
        const char **text = place;
        *text = *text ? *text : entry->text;
        return entry->kind == NODE_TEXT || fail(err, ERROR_USAGE, "%s takes a value", entry->key);
    }
    scoped(strlist) flags = *(strlist *)place;
    *(strlist *)place = (strlist){0};
    node_each(item, entry) if (item->kind == NODE_TEXT) strlist_add(place, item->text);
    bool is_list = entry->kind == NODE_LIST && ((strlist *)place)->count == entry->count;
    strlist_extend(place, &flags);
    return is_list || fail(err, ERROR_USAGE, "%s takes a list of %s", entry->key, o->value);
}

static bool read_default(settings *s, const node *entry, error *err)
{
    scoped(strlist) keys = {0};
    for (const option *o = model_options; o->name; o++) {
        strlist_adopt(&keys, text_replace(o->name, "-", "_"));
        if (strcasecmp(entry->key, keys.items[keys.count - 1]) == 0)
            return apply_default(s, o, entry, err);
    }
    fail(err, ERROR_USAGE, "unknown key \"%s\"", entry->key);
    return fail_suggesting(err, entry->key, &keys);
}

static bool read_defaults(settings *s, error *err)
{
    autofree char *folder = paths_config(), *path = NULL;
    if (!document_find(&path, folder, "agent", ERROR_USAGE, err) ||
        (path && !document_read(&s->defaults, path, ERROR_USAGE, err)))
        return false;
    const node *root = &s->defaults.root;
    if (root->kind != NODE_EMPTY && root->kind != NODE_MAP)
        return fail(err, ERROR_USAGE, "%s must hold keys, such as model", path);

    /* The file's server speaks the file's API, and must not be sent the key of another. */
    const node *api = node_get(root, "api");
    const char *own_api = api && api->text ? api->text : dialects[0]->name;
    bool other_api = s->api && strcasecmp(s->api, own_api) != 0;
    node_each(entry, root) if (!(other_api && entry == node_get(root, "base_url")) &&
                               !read_default(s, entry, err)) return document_blame(&s->defaults,
                                                                                   entry, err);
    return true;
}

static bool read_task(settings *s, error *err)
{
    if (s->operands.count != 1)
        return fail(err, ERROR_USAGE, "give one task, in quotes, or - to read it from stdin");
    if (!text_equal(s->operands.items[0], "-"))
        buffer_append_text(&s->task, s->operands.items[0]);
    else if (!file_read_fd(&s->task, STDIN_FILENO, "the task", MOST_TASK_BYTES, err))
        return false;
    buffer_consume(&s->task, s->task.size - text_skip_bom(buffer_bytes(&s->task)).size);
    if (strspn(buffer_text(&s->task), " \t\r\n") == s->task.size)
        return fail(err, ERROR_USAGE, "the task is empty; say what the agent should do");
    return text_is_plain(buffer_bytes(&s->task)) ||
           fail(err, ERROR_USAGE, "the task is not UTF-8 text; give files with -f");
}

/* Leaves `*out` alone where the flag was not given. */
static bool read_count(uint64_t *out, const char *text, const char *flag, uint64_t least,
                       error *err)
{
    return !text || (parse_count(out, text, err) && *out >= least) ||
           fail(err, ERROR_USAGE, "%s takes a whole number from %d up", flag, (int)least);
}

static bool open_server(settings *s, model *m, error *err)
{
    s->key = secret_withdraw(m->dialect->key_variable);
    for (const dialect *const *d = dialects; *d; d++)
        free(secret_withdraw((*d)->key_variable));
    uint64_t timeout_ms;
    if (!parse_duration(&timeout_ms, s->request_timeout ? s->request_timeout : "10m", err) ||
        timeout_ms == 0)
        return fail(err, ERROR_USAGE, "--request-timeout takes a duration, such as 90s");

    const char *url = s->base_url ? s->base_url : getenv(m->dialect->url_variable);
    if (!s->base_url && !(url && *url))
        url = m->dialect->default_url;
    m->server = server_new(m->dialect, url, s->key, timeout_ms, err);
    return m->server != NULL;
}

static bool set_up_model(settings *s, model *m, error *err)
{
    if (!s->model || !*s->model)
        return fail(err, ERROR_USAGE, "name a model with --model, or in agent.yaml");
    *m = (model){.dialect = dialect_find(s->api, err),
                 .name = s->model,
                 .fallback = s->fallback_model,
                 .retries = 4,
                 .uses_tools = !s->no_tools};
    return m->dialect && read_count(&m->retries, s->retries, "--retries", 0, err) &&
           read_count(&m->max_tokens, s->max_tokens, "--max-tokens", 1, err) &&
           (!s->request_rate || rate_parse(&m->requests.limit, s->request_rate, err)) &&
           (!s->token_rate || rate_parse(&m->tokens.limit, s->token_rate, err)) &&
           bill_open(&m->bill, &s->prices, err) && open_server(s, m, err);
}

bool settings_read(settings *out, model *m, char **argv, error *err)
{
    *out = (settings){.profile = "governed", .most_steps = 20};
    return options_parse(out, &out->operands, &agent_line, argv, err) && read_defaults(out, err) &&
           read_count(&out->most_steps, out->max_steps, "--max-steps", 1, err) &&
           set_up_model(out, m, err) && read_task(out, err);
}
