#include "backend/docker/credentials.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "backend/docker/reference.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

/* What `docker login` files the default registry under. */
#define DEFAULT_SERVER "https://" DEFAULT_REGISTRY_ALIAS "/v1/"

/* A helper may be waiting for someone to unlock a key ring. */
enum { HELPER_MS = 60000, MOST_HELPER_OUTPUT = MIB, MOST_CONFIG = 4 * MIB };

/* A key of config.json is a host or a URL. */
static bool names_registry(const char *key, const char *registry)
{
    const char *scheme_end = strstr(key, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : key;
    autofree char *host = xstrndup(start, strcspn(start, "/"));
    return strcasecmp(text_equal(host, DEFAULT_REGISTRY_ALIAS) ? DEFAULT_REGISTRY : host,
                      registry) == 0;
}

static const cJSON *entry_for(const cJSON *config, const char *table, const char *registry)
{
    const cJSON *entries = json_get(config, table), *entry;
    cJSON_ArrayForEach (entry, entries)
        if (entry->string && names_registry(entry->string, registry))
            return entry;
    return NULL;
}

static bool read_to_end(buffer *out, int fd, uint64_t deadline)
{
    struct pollfd ready = {.fd = fd, .events = POLLIN};
    while (out->size < MOST_HELPER_OUTPUT && poll(&ready, 1, clock_timeout(deadline)) > 0)
        if (buffer_read(out, fd, 4 * KIB) <= 0)
            return true;
    return false;
}

/* `PROGRAM get` reads a server's name, and prints its credentials or why it has none. */
static bool run_helper(buffer *output, int *exit_code, char *program, const char *server,
                       error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, ERROR_IO, "cannot start %s", program);
    autoclose int ours = ends[0], theirs = ends[1];
    file_write_all(ours, bytes_of(server));
    shutdown(ours, SHUT_WR);

    pid_t pid;
    process_spec spec = {.argv = (char *[]){program, "get", NULL},
                         .fds = (int[]){theirs, theirs, -1},
                         .fd_count = 3};
    if (!process_spawn(&pid, &spec, err))
        return false;
    close_fd(&theirs);

    bool finished = read_to_end(output, ours, clock_ms() + HELPER_MS);
    if (!finished)
        kill(pid, SIGKILL);
    *exit_code = process_wait(pid);
    return finished || fail(err, ERROR_IMAGE, "%s did not finish", program);
}

static bool use_helper(cJSON *out, const char *helper, const char *server, error *err)
{
    autofree char *program = xformat("docker-credential-%s", helper);
    scoped(buffer) output = {0};
    int exit_code = 0;
    if (!run_helper(&output, &exit_code, program, server, err))
        return false;
    const char *said = buffer_text(&output);
    if (exit_code != 0)
        return strstr(said, "credentials not found") ||
               fail(err, ERROR_IMAGE, "%s failed: %.*s", program, (int)strcspn(said, "\n"), said);

    owned(cJSON) *answer = json_parse(buffer_bytes(&output), err);
    const char *user = json_string(answer, "Username"), *secret = json_string(answer, "Secret");
    if (!user || !secret)
        return fail(err, ERROR_IMAGE, "%s printed no Username and Secret", program);
    if (text_equal(user, "<token>")) {
        json_set_text(out, "identitytoken", secret);
    } else if (*secret) {
        json_set_text(out, "username", user);
        json_set_text(out, "password", secret);
    }
    return true;
}

static bool use_entry(cJSON *out, const cJSON *entry, error *err)
{
    static const char *const keys[] = {"username", "password", "identitytoken", "registrytoken"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_string(entry, keys[i]))
            json_set_text(out, keys[i], json_string(entry, keys[i]));

    const char *encoded = json_string(entry, "auth");
    if (!encoded || !*encoded)
        return true;
    scoped(buffer) pair = {0};
    char *colon = base64_decode(&pair, encoded) && pair.size ? strchr(pair.data, ':') : NULL;
    if (!colon)
        return fail(err, ERROR_IMAGE, "`auth` is not USER:PASSWORD in base64");
    *colon = '\0';
    json_set_text(out, "username", pair.data);
    json_set_text(out, "password", colon + 1);
    return true;
}

static bool use_config(cJSON *out, const char *path, const char *registry, error *err)
{
    scoped(buffer) text = {0};
    if (!file_read(&text, path, MOST_CONFIG, err))
        return err->code == ERROR_NOT_FOUND;
    if (strspn(buffer_text(&text), " \t\r\n") == text.size)
        return true;
    owned(cJSON) *config = json_parse(buffer_bytes(&text), err);
    if (!config)
        return false;

    const char *server = text_equal(registry, DEFAULT_REGISTRY) ? DEFAULT_SERVER : registry;
    const char *helper = cJSON_GetStringValue(entry_for(config, "credHelpers", registry));
    if (!helper)
        helper = json_string(config, "credsStore");
    if (helper && *helper && !use_helper(out, helper, server, err))
        return false;
    if (!out->child && !use_entry(out, entry_for(config, "auths", registry), err))
        return false;
    if (out->child)
        json_set_text(out, "serveraddress", server);
    return true;
}

cJSON *credentials_find(const char *config_folder, const char *registry, error *err)
{
    owned(cJSON) *found = cJSON_CreateObject();
    autofree char *path = config_folder ? path_join(config_folder, "config.json") : NULL;
    if (!path || use_config(found, path, registry, err))
        return take(found);
    fail(err, ERROR_IMAGE, "cannot get the credentials for %s (%.500s); check %s", registry,
         err->message, path);
    return NULL;
}

char *credentials_header(const char *name, const cJSON *value)
{
    autofree char *json = json_format(value);
    autofree char *encoded = base64_encode(bytes_of(json));
    /* The alphabet for URLs, with its padding. */
    for (char *at = encoded; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    return xformat("%s: %s", name, encoded);
}
