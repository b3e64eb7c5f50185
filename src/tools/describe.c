#include "tools/describe.h"

#include <inttypes.h>

#include "base/text.h"
#include "tools/reply.h"

/* A sentence about the list, or `otherwise` if it is empty. */
static void tell(buffer *out, const char *lead, const strlist *list, const char *otherwise)
{
    autofree char *items = strlist_join(list, ", ");
    if (list->count > 0)
        buffer_printf(out, " %s: %s.", lead, items);
    else if (otherwise)
        buffer_printf(out, " %s", otherwise);
}

static void describe_access(buffer *out, const profile *p)
{
    bool has_routes = p->network.route_count > 0;
    tell(out, "The only hosts in reach, by HTTP and HTTPS", &p->network.allow,
         has_routes ? NULL : "No network.");
    for (size_t i = 0; i < p->network.route_count; i++)
        buffer_printf(out, " " SANDBOX_PROXY_URL "/%s/ leads to %s and adds the credentials.",
                      p->network.routes[i].name, p->network.routes[i].url);
    tell(out, "Read-only folders of the user's", &p->files.read, NULL);
    tell(out, "Writable folders of the user's", &p->files.write, NULL);
    if (p->commands.restricted)
        tell(out, "The only programs allowed (give a command as a list of words)",
             &p->commands.allow, "No program is allowed.");
    if (!p->commands.children)
        buffer_append_text(out, " Code cannot start processes.");
    tell(out, "Forbidden imports", &p->policy.deny_imports, NULL);
}

/* `first` is the first of the profile's `count` workspaces. */
static void describe_languages(buffer *out, const offer *o, const workspace *first, size_t count)
{
    const profile *p = &first->settings;
    tell(out, "Languages", &first->languages, NULL);
    if (count == 1 && first->languages.count > 1)
        buffer_printf(out, " Each works only if %s has its tools.",
                      first->image ? first->image : "the machine");

    scoped(strlist) others = {0};
    for (const workspace *w = first + 1; w < first + count; w++)
        strlist_adopt(&others, strlist_join(&w->languages, " with "));
    tell(out,
         o->terms->fresh ? "Also"
                         : "Also, each in a sandbox with a separate /work, which the other tools "
                           "reach if given that `language`",
         &others, NULL);

    tell(out, "Python packages ready to import", &p->pool.preload,
         p->image || p->network.allow.count > 0
             ? NULL
             : "Count only on each language's standard library.");
    tell(out, "`packages` can add", &p->packages.allow, NULL);
}

static void describe_limits(buffer *out, const resource_limits *l)
{
    buffer_printf(out,
                  " Limits: %s a call, %s of memory, %g CPU, %" PRIu64 " processes, %s in /work.",
                  format_duration(l->timeout_ms).text, format_size(l->memory).text,
                  (double)l->millicpus / 1000, l->pids, format_size(l->disk).text);
}

void describe_offer(buffer *out, const offer *o)
{
    buffer_append_text(
        out, o->terms->fresh ? " Each call gets a fresh sandbox, so pass what it needs in `files`."
                             : " Files in /work last from call to call; `cd` and exports do not.");
    tell(out, "`repl` works for", &o->repl_languages, NULL);
    if (o->terms->out)
        buffer_printf(out, " The user gets what you write under /work, in %s.", o->terms->out);
    buffer_printf(out, " Output past %s loses its middle.", format_size(REPLY_MOST_TEXT).text);
    if (o->profiles.count > 1 && !o->terms->fresh)
        buffer_append_text(out, " Each profile has a /work of its own.");

    for (const workspace *w = o->workspaces, *end = w + o->count, *next; w < end; w = next) {
        for (next = w; next < end && next->reference == w->reference;)
            next++;
        const profile *p = &w->settings;
        buffer_printf(out, "\n\nProfile %s%s", p->name,
                      w == o->workspaces && o->profiles.count > 1 ? " (the default)" : "");
        /* A shipped description speaks of single runs, unless it is about the profile's image. */
        if (p->description && (p->path || p->image))
            buffer_printf(out, ": %s", p->description);
        buffer_append_text(out, ".");
        describe_languages(out, o, w, (size_t)(next - w));
        describe_access(out, p);
        describe_limits(out, &p->limits);
    }
}
