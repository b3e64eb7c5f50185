#include "broker/lease.h"
#include "broker/operations.h"
#include "broker/relay.h"
#include "wire/fields.h"
#include "wire/tree_source.h"

enum { MOST_LISTED = 10000 };

static bool enter_session(lease *l, caller *c, bool creating, error *err)
{
    if (!json_string(c->request, "session"))
        return fail(err, ERROR_USAGE, "files belong to a session; name one");
    return lease_plan(l, c, creating ? SESSION_CREATE : SESSION_EXISTING, err) &&
           lease_acquire(l, err);
}

static bool expect_nothing(relay *r, const frame *f, error *err)
{
    (void)r;
    return channel_fail_out_of_turn(f, err);
}

bool operation_put(caller *c, error *err)
{
    scoped(lease) l = {0};
    if (!enter_session(&l, c, true, err))
        return false;
    owned(channel) *ch = channel_open(l.sandbox, FRAME_PUT, (bytes){0}, err);
    return ch && relay_run(&(relay){c, ch, expect_nothing, .awaits_tree = true}, err);
}

static bool fetch(relay *r, const char *name, unsigned flags, error *err)
{
    caller *c = r->caller;
    bytes path = bytes_of(json_string(c->request, "path"));
    if (path.size + bytes_of(name).size > 8 * KIB)
        return fail(err, ERROR_TOO_LARGE, "the path is too long");
    scoped(lease) l = {0};
    bool entered = enter_session(&l, c, json_is_true(c->request, "create"), err);
    owned(sandbox) *stranded =
        !entered && l.session ? session_reach_stranded(l.session, err) : NULL;
    if (!entered && !stranded)
        return false;

    scoped(buffer) fields = {0};
    fields_put(&fields, "path", path);
    fields_put_text(&fields, "as", name);
    fields_put_number(&fields, "flags", flags);
    owned(channel) *ch =
        channel_open(entered ? l.sandbox : stranded, FRAME_GET, buffer_bytes(&fields), err);
    r->channel = ch;
    r->owes_tree = true;
    return ch && relay_run(r, err);
}

static bool forward_tree(relay *r, const frame *f, error *err)
{
    if (!frame_is_tree(f->type))
        return channel_fail_out_of_turn(f, err);
    caller_send(r->caller, f->type, f->payload);
    return true;
}

bool operation_get(caller *c, error *err)
{
    return fetch(&(relay){.caller = c, .on_frame = forward_tree}, json_string(c->request, "as"),
                 json_is_true(c->request, "file_only") ? TREE_FILE_ONLY : 0, err);
}

typedef struct {
    relay relay;
    cJSON *entries;
    size_t count;
} listing;

static bool collect_entry(relay *r, const frame *f, error *err)
{
    static const char *const types[] = {[ENTRY_FILE] = "file",
                                        [ENTRY_FOLDER] = "folder",
                                        [ENTRY_LINK] = "link",
                                        [ENTRY_HARD_LINK] = "file"};
    listing *list = (listing *)r;
    tree_entry entry;
    if (f->type != FRAME_ENTRY)
        return f->type == FRAME_TREE_END || channel_fail_out_of_turn(f, err);
    if (!tree_entry_read(&entry, f->payload, err))
        return false;
    if (++list->count > MOST_LISTED)
        return fail(err, ERROR_TOO_LARGE, "there are more than %d entries", MOST_LISTED);

    cJSON *row = cJSON_CreateObject();
    json_set_text(row, "path", entry.path);
    json_set_text(row, "type", types[entry.type]);
    json_set_number(row, "size", (double)entry.size);
    json_set_number(row, "mode", entry.mode);
    cJSON_AddItemToArray(list->entries, row);
    return true;
}

bool operation_list(caller *c, error *err)
{
    listing list = {{.caller = c, .on_frame = collect_entry}, cJSON_CreateArray(), 0};
    json_set(c->result, "entries", list.entries);
    unsigned flags = TREE_NO_CONTENT | (json_is_true(c->request, "recursive") ? 0 : TREE_SHALLOW);
    bool whole = fetch(&list.relay, NULL, flags, err);
    json_set_bool(c->result, "entries_truncated", list.count > MOST_LISTED);
    return whole || list.count > MOST_LISTED;
}
