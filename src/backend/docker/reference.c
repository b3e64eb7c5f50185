#include "backend/docker/reference.h"

#include <regex.h>
#include <string.h>

#include "base/text.h"

enum { MOST_LENGTH = 512 };

#define HOST "([A-Za-z0-9]([A-Za-z0-9-]|\\.[A-Za-z0-9])*|\\[[0-9A-Fa-f:]+])(:[0-9]+)?"
#define WORD "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
#define TAG "[A-Za-z0-9_][A-Za-z0-9_.-]*"
#define DIGEST "[a-z0-9]+:[0-9a-f]{32,}"

static regex_t grammar;

static void compile_grammar(void)
{
    if (regcomp(&grammar, "^(" HOST "/)?" WORD "(/" WORD ")*(:" TAG ")?(@" DIGEST ")?$",
                REG_EXTENDED | REG_NOSUB) != 0)
        abort();
}

/* The first part of a name is a registry only if it could not be a user's name. This must agree
 * with the engine, which sends the credentials that are chosen by it to its own choice. */
static char *registry_of(const char *repository)
{
    size_t size = strcspn(repository, "/");
    bool is_host = strcspn(repository, ".:ABCDEFGHIJKLMNOPQRSTUVWXYZ") < size ||
                   text_starts_with(repository, "localhost/");
    if (!is_host || !repository[size] || text_starts_with(repository, DEFAULT_REGISTRY_ALIAS "/"))
        return xstrdup(DEFAULT_REGISTRY);
    return xstrndup(repository, size);
}

bool reference_parse(reference *out, const char *text, error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_grammar);
    if (strlen(text) > MOST_LENGTH || regexec(&grammar, text, 0, NULL, 0) != 0)
        return fail(
            err, ERROR_IMAGE,
            "\"%.200s\" is not an image's name; write NAME, NAME:TAG or NAME@sha256:DIGEST, "
            "with NAME in lower case",
            text);

    char *repository = xstrdup(text);
    char *digest = strchr(repository, '@');
    if (digest)
        *digest++ = '\0';
    char *tag = strchr(basename(repository), ':');
    if (tag)
        *tag++ = '\0';
    const char *version = digest ? digest : tag;
    *out = (reference){registry_of(repository), repository, xstrdup(version ? version : "latest")};
    return true;
}

void reference_free(reference *r)
{
    free(r->registry);
    free(r->repository);
    free(r->version);
    *r = (reference){0};
}
