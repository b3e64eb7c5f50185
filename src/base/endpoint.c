#include "base/endpoint.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *endpoint_docker_config(void)
{
    const char *chosen = variable("DOCKER_CONFIG");
    autofree char *home = chosen ? NULL : paths_home();
    return chosen ? path_absolute(chosen) : path_join(home, ".docker");
}

char *endpoint_certificates(void)
{
    const char *chosen = variable("DOCKER_CERT_PATH");
    return chosen ? path_absolute(chosen) : endpoint_docker_config();
}

static cJSON *read_json(const char *folder, const char *name)
{
    autofree char *path = path_join(folder, name);
    scoped(buffer) text = {0};
    error ignored;
    return file_read(&text, path, 4 * MIB, &ignored) ? json_parse(buffer_bytes(&text), &ignored)
                                                     : NULL;
}

static void set_url(endpoint *e, const char *url)
{
    const char *scheme = "unix://";
    autofree char *real =
        text_starts_with(url, scheme) ? realpath(url + strlen(scheme), NULL) : NULL;
    e->url = real ? xformat("%s%s", scheme, real) : xstrdup(url);
}

/* A context's folder is named by the SHA-256 of its name. Reading the few that there are spares the
 * client a crypto library. */
static bool use_context(endpoint *e, const char *config, const char *name, error *err)
{
    autofree char *folder = path_join(config, "contexts/meta");
    scoped(strlist) digests = {0};
    folder_list(&digests, AT_FDCWD, folder);
    strlist_each (digest, &digests) {
        autofree char *file = path_join(digest, "meta.json");
        owned(cJSON) *meta = read_json(folder, file);
        const char *host = json_string(json_get(json_get(meta, "Endpoints"), "docker"), "Host");
        if (host && text_equal(json_string(meta, "Name"), name)) {
            set_url(e, host);
            autofree char *tls = xformat("%s/contexts/tls/%s/docker", config, digest);
            e->certificates = access(tls, F_OK) == 0 ? take(tls) : NULL;
            e->source = xformat("context \"%s\"", name);
            return true;
        }
    }
    return fail(err, ERROR_NO_ENGINE,
                "there is no Docker context \"%s\" in %s; pick one with `docker context use`", name,
                folder);
}

static void use_usual_socket(endpoint *e)
{
    const char *chosen = variable("XDG_RUNTIME_DIR");
    autofree char *runtime = chosen ? xstrdup(chosen) : xformat("/run/user/%u", getuid());
    strlist_add(&e->tried, "/var/run/docker.sock");
    strlist_adopt(&e->tried, path_join(runtime, "docker.sock"));
    strlist_adopt(&e->tried, path_join(runtime, "podman/podman.sock"));
    strlist_add(&e->tried, "/run/podman/podman.sock");

    /* One that the user may not open is still worth an error that says so. */
    static const int modes[] = {R_OK | W_OK, F_OK};
    for (size_t i = 0; i < COUNT(modes); i++) {
        strlist_each (path, &e->tried) {
            if (access(path, modes[i]) == 0) {
                autofree char *url = xformat("unix://%s", path);
                set_url(e, url);
                e->source = xstrdup("the usual socket");
                return;
            }
        }
    }
}

bool endpoint_resolve(endpoint *out, error *err)
{
    *out = (endpoint){0};
    const char *host = variable("DOCKER_HOST");
    if (host) {
        set_url(out, host);
        out->source = xstrdup("DOCKER_HOST");
        if (variable("DOCKER_TLS_VERIFY") || variable("DOCKER_TLS"))
            out->certificates = endpoint_certificates();
        return true;
    }

    autofree char *config = endpoint_docker_config();
    const char *context = variable("DOCKER_CONTEXT");
    owned(cJSON) *settings = context ? NULL : read_json(config, "config.json");
    if (!context)
        context = json_string(settings, "currentContext");
    if (context && *context && !text_equal(context, "default"))
        return use_context(out, config, context, err);

    use_usual_socket(out);
    return true;
}

void endpoint_free(endpoint *e)
{
    free(e->url);
    free(e->source);
    free(e->certificates);
    strlist_free(&e->tried);
    *e = (endpoint){0};
}
