/* A cluster is one namespace of one API server, as a kubeconfig named it at some moment.
 *
 * A user may change context while a broker runs, and pods outlive brokers. So each cluster has a
 * record in the state folder, and the record's id is part of every pod's name and of the pool's
 * key: a pod is only ever used, recovered or deleted on the cluster where it was made. */
#pragma once

#include "backend/kubernetes/kubectl.h"
#include "base/json.h"

enum { CLUSTER_ID_SIZE = 16 };

typedef struct {
    char id[CLUSTER_ID_SIZE + 1];
    kubectl_target at;
    const char *registry; /* where ctrun's own images are; NULL if they are on the nodes */
    cJSON *record;        /* owns the strings */
} cluster;

void cluster_free(cluster *c);

/* The one that `kubeconfig` (as in KUBECONFIG; may be NULL) selects now. It runs kubectl only when
 * those files have changed. */
bool cluster_current(cluster *out, const char *kubeconfig, const char *registry, error *err);
/* The same, with no id and no record made. */
bool cluster_peek(cluster *out, const char *kubeconfig, error *err);
/* `id` may have more text after it. */
bool cluster_load(cluster *out, const char *id, error *err);
/* A new name, which the caller frees, and the way back from one. */
char *cluster_name_pod(const cluster *c);
bool cluster_of_pod(cluster *out, const char *pod, error *err);
/* The ids of all that this state folder has used. */
void cluster_ids(strlist *out);
