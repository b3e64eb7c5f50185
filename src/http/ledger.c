#include "http/ledger.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "http/brokers.h"

struct account {
    LIST_ENTRY(account) link;
    char *name, *profile;
    uint64_t bytes;
    unsigned calls;
    bool overlapped; /* their results may arrive in another order than they were measured in */
};

static account *find(const ledger *l, const char *name)
{
    account *a = LIST_FIRST(&l->accounts);
    while (a && !text_equal(a->name, name))
        a = LIST_NEXT(a, link);
    return a;
}

static account *find_or_open(ledger *l, const char *name, const char *profile)
{
    account *a = find(l, name);
    if (!a) {
        a = NEW(account);
        *a = (account){.name = xstrdup(name), .profile = xstrdup(profile)};
        LIST_INSERT_HEAD(&l->accounts, a, link);
    }
    return a;
}

static void close_unused(ledger *l)
{
    for (account *a = LIST_FIRST(&l->accounts), *next; a; a = next) {
        next = LIST_NEXT(a, link);
        if (a->calls > 0)
            continue;
        LIST_REMOVE(a, link);
        free(a->name);
        free(a->profile);
        free(a);
    }
}

static bool refresh(ledger *l, const char *tenant_name, error *err)
{
    owned(cJSON) *request = brokers_request("session.ls", tenant_name, NULL);
    owned(cJSON) *result = brokers_perform(&(client_call){.request = request});
    if (!result_check(result, err))
        return false;

    close_unused(l);
    const cJSON *rows = json_get(result, "sessions"), *row;
    cJSON_ArrayForEach (row, rows)
        find_or_open(l, json_string(row, "name"), json_string(row, "profile"))->bytes =
            json_count(row, "disk_bytes");
    l->current = true;
    return true;
}

static holdings add_up(const ledger *l)
{
    holdings sum = {0};
    for (const account *a = LIST_FIRST(&l->accounts); a; a = LIST_NEXT(a, link))
        sum = (holdings){sum.sessions + 1, sum.bytes + a->bytes};
    return sum;
}

static bool check_room(const ledger *l, const grant *g, const char *session, uint64_t adding,
                       error *err)
{
    holdings held = add_up(l);
    uint64_t needed = held.bytes + l->reserved + adding;
    if (held.sessions >= g->sessions && !find(l, session))
        return fail(err, ERROR_QUOTA, "the quota of %" PRIu64 " sessions is used up; delete one",
                    g->sessions);
    return needed <= g->stored_bytes ||
           fail(err, ERROR_QUOTA, "sessions would hold %s, and the quota is %s; delete one",
                format_size(needed).text, format_size(g->stored_bytes).text);
}

bool ledger_book(booking *out, ledger *l, const grant *g, const char *session, const char *profile,
                 uint64_t adding, error *err)
{
    LOCKED(&l->lock);
    bool surely_fits = l->current && find(l, session) && check_room(l, g, session, adding, err);
    if (!surely_fits && !(refresh(l, g->name, err) && check_room(l, g, session, adding, err)))
        return false;

    account *a = find_or_open(l, session, profile);
    a->overlapped = a->calls++ > 0;
    l->reserved += adding;
    *out = (booking){l, a, adding, a->profile};
    return true;
}

void ledger_settle(booking *b, const cJSON *result)
{
    ledger *l = b->ledger;
    if (!l)
        return;
    LOCKED(&l->lock);
    account *a = b->account;
    if (json_get(result, "disk_bytes"))
        a->bytes = MAX(json_count(result, "disk_bytes"), a->overlapped ? a->bytes : 0);
    else
        l->current = false;
    a->calls--;
    l->reserved -= b->reserved;
    *b = (booking){0};
}

void booking_free(booking *b)
{
    ledger_settle(b, NULL);
}

void ledger_doubt(ledger *l)
{
    LOCKED(&l->lock);
    l->current = false;
}

holdings ledger_holdings(ledger *l, const char *tenant_name)
{
    LOCKED(&l->lock);
    error ignored;
    if (!l->current)
        refresh(l, tenant_name, &ignored);
    return add_up(l);
}
