/* A back end starts a guest under a given confinement, returns a two-way byte stream to it, and
 * destroys it. Every operation blocks, and may be called from several threads at once. */
#pragma once

#include "base/json.h"
#include "base/progress.h"
#include "base/resources.h"

typedef enum { PULL_MISSING, PULL_NEVER, PULL_ALWAYS } pull_policy;

typedef struct {
    const strlist *candidates; /* the first that is present wins; else the last is pulled */
    pull_policy pull;
    const char *docker_config; /* the caller's folder of registry credentials */
    const char *kubeconfig;    /* the caller's KUBECONFIG, in absolute paths; or NULL */
    const char *registry;      /* from which a cluster pulls ctrun's own images; or NULL */
} image_query;

/* Files that a sandbox gets read-only on top of its image, such as installed packages. */
typedef struct {
    char *id;             /* letters and digits that stand for the content; NULL if there is none */
    char *archive;        /* a tar file of this machine */
    char *folder;         /* where it appears */
    strlist search_paths; /* NAME=FOLDER, to be added to the image's variables */
} layer;

/* Everything that shapes a sandbox. */
typedef struct {
    char *image;    /* the reference that was chosen; NULL where the back end has no images */
    char *image_id; /* what it pointed to */
    char *runtime;  /* or NULL */
    resource_limits limits; /* memory, millicpus, pids, disk, tmp and shm */
    strlist read, write;    /* resolved host folders, at the same path inside */
    layer layer;            /* only where the back end has images */
} confinement;

void confinement_copy(confinement *out, const confinement *from);
void confinement_free(confinement *c);

/* Adds each NAME=FOLDER to the end of that variable of `env`. */
void search_paths_add(strlist *env, const strlist *search_paths);

/* The stream to one guest. One thread reads while others write to `fd`, a blocking socket;
 * shutdown(2) on it ends a read. */
typedef struct guest_link guest_link;
struct guest_link {
    char id[80]; /* the container's, for instance */
    int fd;
    /* What the image's programs expect, such as its PATH: NAME=VALUE. */
    strlist env;
    /* It is under gVisor, whose guest cannot see the cgroup; the engine has confirmed the caps. */
    bool limits_vouched;
    /* Waits for the guest's next bytes and appends them. False at the end of the stream; `err`
     * then holds what the guest or its runtime said on stderr. */
    bool (*read)(guest_link *self, buffer *into, error *err);
    /* Closes `fd` and frees the link. The sandbox stays. */
    void (*close)(guest_link *self);
};

/* Who sandboxes belong to. */
typedef struct {
    const char *owner;  /* stands for one state folder on one machine */
    const char *broker; /* stands for one run of one broker */
} backend_identity;

/* Whether a sandbox that `broker` started for this owner has been abandoned. */
typedef bool sweep_filter(void *context, const char *sandbox_id, const char *broker);

typedef struct backend backend;
struct backend {
    const char *name;
    /* Memory, CPU and pids are held by a cgroup, as against rlimits. */
    bool has_cgroups;
    /* Its cgroups lack the pids cap, so it starts the guest with --pids. */
    bool pids_by_rlimit;
    /* Its `image_id` stays the same when a tag moves. */
    bool follows_tags;

    /* Sets `image` and `image_id`. It runs before every call, so it must be quick. */
    bool (*resolve_image)(backend *self, confinement *c, const image_query *query, progress *p,
                          error *err);
    /* A failure leaves nothing behind. */
    guest_link *(*start)(backend *self, const confinement *c, error *err);
    /* Starts `ctrun-guest --recover` in a sandbox whose broker has gone. ERROR_NOT_FOUND means that
     * the sandbox has certainly gone too. */
    guest_link *(*recover)(backend *self, const char *sandbox_id, error *err);
    /* Whether a lost sandbox was killed at its memory cap. Only where `limits_vouched`. */
    bool (*ran_out_of_memory)(backend *self, const char *sandbox_id);
    /* Gives a sandbox whose guest is leaving a moment to go by itself, where that costs less than
     * to destroy it. May be NULL. */
    void (*await_exit)(backend *self, const char *sandbox_id);
    /* Returns once the sandbox is gone; one that has gone already is no fault. */
    void (*destroy)(backend *self, const char *sandbox_id);
    /* Destroys this owner's sandboxes that pass `abandoned`. What an unfinished start has left is
     * put to it in the same way, under a name that no sandbox has. */
    void (*sweep)(backend *self, sweep_filter *abandoned, void *context);
    /* The command line that would confine `command` in the same way by hand. `image` may be set
     * without `image_id`. */
    void (*equivalent_command)(backend *self, strlist *out, const confinement *c,
                               const strlist *command);
};

/* None touches the outside world; a missing engine is the error of whichever operation needs
 * it, and the next one looks again. They last as long as the process. */
backend *docker_backend_new(const backend_identity *identity);
backend *process_backend_new(const backend_identity *identity);
/* A pod may be pending for minutes, so its start gives up once `stop_signal` is readable. */
backend *kubernetes_backend_new(const backend_identity *identity, int stop_signal);
