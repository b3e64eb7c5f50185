#include "http/tenants.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/text.h"

typedef struct {
    grant grant;
    tenant *tenant;
} key;

static struct {
    pthread_mutex_t lock;
    char *path;
    struct stat seen;
    bool readable;
    key *keys;
    size_t key_count;
    tenant *first;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static tenant *find_or_add(const char *name)
{
    for (tenant *t = all.first; t; t = t->next)
        if (text_equal(t->name, name))
            return t;
    tenant *t = NEW(tenant);
    *t = (tenant){.next = all.first,
                  .name = xstrdup(name),
                  .ledger.lock = PTHREAD_MUTEX_INITIALIZER,
                  .lock = PTHREAD_MUTEX_INITIALIZER};
    return all.first = t;
}

static bool has_changed(void)
{
    struct stat now = {0};
    stat(all.path, &now);
    bool same = now.st_ino == all.seen.st_ino && now.st_size == all.seen.st_size &&
                now.st_ctim.tv_sec == all.seen.st_ctim.tv_sec &&
                now.st_ctim.tv_nsec == all.seen.st_ctim.tv_nsec;
    all.seen = now;
    return !same;
}

static bool read_keys(error *err)
{
    while (all.key_count > 0)
        grant_free(&all.keys[--all.key_count].grant);
    owned(cJSON) *rows = tokens_read(all.path, err);
    all.keys = xreallocarray(all.keys, (size_t)cJSON_GetArraySize(rows) + 1, sizeof(key));
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        key *k = &all.keys[all.key_count++];
        grant_read(&k->grant, row, err);
        k->tenant = find_or_add(k->grant.name);
    }
    return all.readable = rows != NULL;
}

bool tenants_load(size_t *count, error *err)
{
    LOCKED(&all.lock);
    all.path = tokens_path();
    has_changed();
    bool loaded = read_keys(err);
    *count = all.key_count;
    return loaded;
}

tenant *tenants_first(void)
{
    LOCKED(&all.lock);
    return all.first;
}

/* How long it takes to compare hashes tells a caller nothing about a token. */
tenant *tenants_identify(grant *out, const char *token, error *err)
{
    sha256_digest digest = sha256_of(bytes_of(token));
    LOCKED(&all.lock);
    bool changed = has_changed();
    if ((changed || !all.readable) && !read_keys(err)) {
        if (changed)
            say("%s", err->message);
        fail(err, ERROR_INTERNAL, "the service cannot read its tokens; its log says why");
        return NULL;
    }
    for (size_t i = 0; i < all.key_count; i++) {
        if (text_equal(all.keys[i].grant.sha256, digest.hex)) {
            grant_copy(out, &all.keys[i].grant);
            return all.keys[i].tenant;
        }
    }
    fail(err, ERROR_DENIED, "send `Authorization: Bearer TOKEN` with a token that is in force");
    return NULL;
}

unsigned tenant_pace(tenant *t, rate limit)
{
    LOCKED(&t->lock);
    return (unsigned)((rate_take(&t->repaid_us, limit, clock_us()) + 999999) / 1000000);
}

bool tenant_take(tenant *t, uint64_t *count, uint64_t *share, uint64_t amount, uint64_t most)
{
    LOCKED(&t->lock);
    bool fits = *count + amount <= most;
    *count = fits ? *count + amount : *count - *share;
    *share = fits ? *share + amount : 0;
    return fits;
}

void tenant_give_back(tenant *t, uint64_t *count, uint64_t *share)
{
    LOCKED(&t->lock);
    *count -= *share;
    *share = 0;
}
