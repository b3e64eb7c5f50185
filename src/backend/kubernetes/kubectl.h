/* All talk with a cluster goes through kubectl, which knows kubeconfigs, their exec plugins,
 * service accounts and the streaming protocols. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Where kubectl is pointed. A member that is NULL is left to it. */
typedef struct {
    const char *kubeconfig, *context, *server, *namespace;
} kubectl_target;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A running kubectl. */
typedef struct {
    pid_t pid;
    int fd;         /* a socket that is its stdin and its stdout */
    int complaints; /* its stderr */
} kubectl;

#define KUBECTL_NONE ((kubectl){0, -1, -1})

bool kubectl_start(kubectl *out, const kubectl_target *at, const char *const *words, error *err);
/* Waits for more of its output. False at the end, or at `deadline`; `err` then says why. */
bool kubectl_read(kubectl *k, buffer *into, uint64_t deadline, error *err);
/* Kills and reaps it. */
void kubectl_free(kubectl *k);

enum { KUBECTL_PATIENCE_MS = 30000 };

/* Runs one to its end, which must come within `patience_ms`. `out` may be NULL. */
bool kubectl_run(buffer *out, const kubectl_target *at, const char *const *words, bytes input,
                 uint64_t patience_ms, error *err);
