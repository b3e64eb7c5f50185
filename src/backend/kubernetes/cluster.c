#include "backend/kubernetes/cluster.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"

/* A pod's name goes on with its cluster's id. */
#define POD_PREFIX "ctrun-"

static char *record_path(const char *id)
{
    autofree char *state = paths_state();
    return xformat("%s/clusters/%.*s", state, CLUSTER_ID_SIZE, id);
}

void cluster_free(cluster *c)
{
    cJSON_Delete(c->record);
    *c = (cluster){0};
}

static cluster adopt_record(cJSON *r)
{
    return (cluster){
        .at = {json_string(r, "kubeconfig"), json_string(r, "context"), json_string(r, "server"),
               json_string(r, "namespace")},
        .registry = json_string(r, "registry"),
        .record = r,
    };
}

bool cluster_load(cluster *out, const char *id, error *err)
{
    autofree char *path = record_path(id);
    scoped(buffer) text = {0};
    cJSON *r = file_read(&text, path, MIB, err) ? json_parse(buffer_bytes(&text), err) : NULL;
    if (!r)
        return fail(err, ERROR_ENGINE, "the record of a cluster is unusable: %s", err->message);
    *out = adopt_record(r);
    snprintf(out->id, sizeof out->id, "%.*s", CLUSTER_ID_SIZE, id);
    return true;
}

char *cluster_name_pod(const cluster *c)
{
    return xformat(POD_PREFIX "%s-%s", c->id, random_id_new().text);
}

bool cluster_of_pod(cluster *out, const char *pod, error *err)
{
    if (!text_starts_with(pod, POD_PREFIX))
        return fail(err, ERROR_ENGINE, "\"%.80s\" is not one of ctrun's pods", pod);
    return cluster_load(out, pod + strlen(POD_PREFIX), err);
}

void cluster_ids(strlist *out)
{
    autofree char *folder = record_path("");
    folder_list(out, AT_FDCWD, folder);
}

static const cJSON *find_named(const cJSON *config, const char *list, const char *kind,
                               const char *name)
{
    const cJSON *entries = json_get(config, list), *entry;
    cJSON_ArrayForEach (entry, entries)
        if (text_equal(json_string(entry, "name"), name))
            return json_get(entry, kind);
    return NULL;
}

/* In a pod with no kubeconfig, kubectl uses the service account, provided that no flag names a
 * server. Anywhere else it would try a port of this machine, so that is refused here. */
static bool describe_current(cJSON *record, const char *kubeconfig, error *err)
{
    scoped(buffer) text = {0};
    if (!kubectl_run(&text, &(kubectl_target){.kubeconfig = kubeconfig},
                     WORDS("config", "view", "--output=json"), (bytes){0}, KUBECTL_PATIENCE_MS,
                     err))
        return false;
    owned(cJSON) *config = json_parse(buffer_bytes(&text), err);
    const char *name = json_string(config, "current-context");
    const cJSON *context = find_named(config, "contexts", "context", name);
    const char *namespace = json_string(context, "namespace");
    const char *server = json_string(
        find_named(config, "clusters", "cluster", json_string(context, "cluster")), "server");

    json_set_text(record, "kubeconfig", kubeconfig);
    if (server && *server) {
        json_set_text(record, "context", name);
        json_set_text(record, "server", server);
        json_set_text(record, "namespace", namespace ? namespace : "default");
        return true;
    }
    json_set_text(record, "namespace", getenv("POD_NAMESPACE"));
    return (!(name && *name) && getenv("KUBERNETES_SERVICE_HOST")) ||
           fail(err, ERROR_NO_ENGINE,
                "no Kubernetes cluster is selected in %s; set KUBECONFIG, or run `kubectl config "
                "use-context NAME`",
                kubeconfig);
}

static bool record_current(char *id_out, const char *kubeconfig, const char *registry, error *err)
{
    owned(cJSON) *record = cJSON_CreateObject();
    json_set_text(record, "registry", registry);
    if (!describe_current(record, kubeconfig, err))
        return false;

    autofree char *text = json_format(record);
    snprintf(id_out, CLUSTER_ID_SIZE + 1, "%016" PRIx64, text_hash(bytes_of(text)));
    autofree char *folder = record_path(""), *path = record_path(id_out);
    return folder_make(folder, 0700, err) && file_replace(path, bytes_of(text), err);
}

/* Changes whenever what the files select may have. */
static uint64_t fingerprint(const char *kubeconfig, const char *registry)
{
    scoped(buffer) all = {0};
    buffer_printf(&all, "%s\n%s\n", kubeconfig, registry ? registry : "");
    autofree char *paths = xstrdup(kubeconfig);
    char *rest = NULL;
    for (char *path = strtok_r(paths, ":", &rest); path; path = strtok_r(NULL, ":", &rest)) {
        struct stat status = {0};
        stat(path, &status);
        buffer_append(&all, &status.st_ino, sizeof status.st_ino);
        buffer_append(&all, &status.st_ctim, sizeof status.st_ctim);
    }
    return text_hash(buffer_bytes(&all));
}

static char *config_files(const char *kubeconfig)
{
    autofree char *home = paths_home();
    return kubeconfig && *kubeconfig ? xstrdup(kubeconfig) : path_join(home, ".kube/config");
}

bool cluster_peek(cluster *out, const char *kubeconfig, error *err)
{
    autofree char *files = config_files(kubeconfig);
    owned(cJSON) *record = cJSON_CreateObject();
    if (!describe_current(record, files, err))
        return false;
    *out = adopt_record(take(record));
    return true;
}

bool cluster_current(cluster *out, const char *kubeconfig, const char *registry, error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t last_fingerprint;
    static char last_id[CLUSTER_ID_SIZE + 1];

    autofree char *files = config_files(kubeconfig);
    uint64_t now = fingerprint(files, registry);
    LOCKED(&lock);
    /* The user may delete a record at any time. */
    if (now == last_fingerprint && cluster_load(out, last_id, err))
        return true;
    last_fingerprint = 0;
    if (!record_current(last_id, files, registry, err))
        return false;
    last_fingerprint = now;
    return cluster_load(out, last_id, err);
}
