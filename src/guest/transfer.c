/* PUT and GET: files in and out, with no more rights than the code has. */
#include <signal.h>

#include "base/file.h"
#include "base/resources.h"
#include "guest/calls.h"
#include "wire/fields.h"
#include "wire/tree_sink.h"

typedef struct {
    channel channel;
    tree_sink *sink;
} put_call;

static void put_receive(channel *c, const frame *f)
{
    error err;
    if (!tree_sink_feed(((put_call *)c)->sink, f, &err))
        channel_end(c, &err);
    else if (f->type == FRAME_TREE_END)
        channel_end(c, NULL);
    else
        channel_acknowledge(c, frame_cost(f));
}

static void put_release(channel *c)
{
    tree_sink_free(((put_call *)c)->sink);
}

void put_open(guest *g, const frame *f)
{
    static const channel_kind kind = {.receive = put_receive, .release = put_release};
    put_call *put = channel_open(g, f->channel, &kind, sizeof *put);
    put->sink = tree_sink_new_trusting(SANDBOX_WORK);
}

typedef struct {
    channel channel;
    tree_source *source;
    bool froze;
} get_call;

static void get_advance(channel *c)
{
    channel_send_tree(c, ((get_call *)c)->source);
}

static void get_release(channel *c)
{
    get_call *get = (get_call *)c;
    tree_source_free(get->source);
    if (get->froze)
        kill(-1, SIGCONT);
}

void get_open(guest *g, const frame *f)
{
    static const channel_kind kind = {.advance = get_advance, .release = get_release};
    get_call *get = channel_open(g, f->channel, &kind, sizeof *get);

    /* A copy that will stand in for the sandbox must not be taken from under running programs. */
    get->froze = fields_number(f->payload, "freeze") && !g->recovering;
    if (get->froze)
        kill(-1, SIGSTOP);

    const char *path = fields_text(f->payload, "path"), *name = fields_text(f->payload, "as");
    autofree char *absolute = path_join(SANDBOX_WORK, path ? path : "");
    get->source = tree_source_new();
    tree_source_add_path(get->source, name ? name : "", absolute,
                         (unsigned)fields_number(f->payload, "flags"));
}
