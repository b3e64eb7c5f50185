#include "backend/kubernetes/cluster.h"
#include "admin/doctor/checks.h"
#include "base/text.h"

static long minor_version(const cJSON *version)
{
    const char *minor = json_string(version, "minor");
    return minor ? strtol(minor, NULL, 10) : 0;
}

static bool check_versions(cJSON *report, const kubectl_target *at)
{
    scoped(buffer) text = {0};
    error err;
    if (!kubectl_run(&text, at, WORDS("version", "--output=json"), (bytes){0}, KUBECTL_PATIENCE_MS,
                     &err)) {
        report_add(report, "cluster", FINDING_PROBLEM,
                   "make `kubectl version` work, or choose another context", "%s", err.message);
        return false;
    }
    report_add(report, "cluster", FINDING_OK, NULL, "%s, namespace %s",
               at->server ? at->server : "the one that this pod is in",
               at->namespace ? at->namespace : "of this pod");

    owned(cJSON) *both = json_parse(buffer_bytes(&text), &err);
    long ours = minor_version(json_get(both, "clientVersion")),
         theirs = minor_version(json_get(both, "serverVersion"));
    bool skewed = labs(ours - theirs) > 1;
    report_add(report, "version", skewed ? FINDING_WARNING : FINDING_OK,
               skewed ? "install a kubectl that is within one version of the cluster" : NULL,
               "Kubernetes 1.%ld, with kubectl 1.%ld", theirs, ours);
    return true;
}

static void check_rights(cJSON *report, const kubectl_target *at)
{
    static const struct {
        const char *name, *verb, *subresource;
    } rights[] = {
        {"create", "create", ""}, {"get", "get", ""},       {"list", "list", ""},
        {"watch", "watch", ""},   {"delete", "delete", ""}, {"exec in", "create", "exec"},
    };
    scoped(strlist) held = {0}, missing = {0};
    for (size_t i = 0; i < COUNT(rights); i++) {
        error ignored;
        bool allowed = kubectl_run(
            NULL, at,
            WORDS("auth", "can-i", rights[i].verb, "pods", "--subresource", rights[i].subresource),
            (bytes){0}, KUBECTL_PATIENCE_MS, &ignored);
        strlist_add(allowed ? &held : &missing, rights[i].name);
    }
    autofree char *names = strlist_join(missing.count ? &missing : &held, ", ");
    if (missing.count)
        report_add(report, "rights", FINDING_PROBLEM,
                   "ask for a role like the one in deploy/kubernetes/sandboxes.yaml",
                   "you may not %s pods there", names);
    else
        report_add(report, "rights", FINDING_OK, NULL, "you may %s pods there", names);
}

bool check_cluster(cJSON *report, const profile *p)
{
    scoped(cluster) where = {0};
    error err;
    if (!cluster_peek(&where, getenv("KUBECONFIG"), &err)) {
        report_error(report, "cluster", FINDING_PROBLEM, &err);
        return false;
    }
    if (!check_versions(report, &where.at))
        return false;
    check_rights(report, &where.at);
    if (p->registry)
        report_add(report, "images", FINDING_OK, NULL, "nodes pull ctrun/NAME as %s/NAME",
                   p->registry);
    else
        report_add(report, "images", FINDING_OK, NULL,
                   "config.yaml names no registry, so ctrun's images must be on the nodes");
    return !report_has_problem(report);
}
