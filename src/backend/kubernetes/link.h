/* The stream to a pod's guest: the stdin and stdout of one `kubectl exec`. */
#pragma once

#include "backend/backend.h"
#include "backend/kubernetes/kubectl.h"

/* To the guest of a pod that has just started. */
guest_link *link_to_new_guest(const kubectl_target *at, const char *pod, error *err);
/* To a second guest, which only exports /work. */
guest_link *link_to_recovery(const kubectl_target *at, const char *pod, error *err);
