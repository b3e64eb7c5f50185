/* Following a new pod until it runs, or until it is plain that it will not. */
#pragma once

#include "backend/kubernetes/kubectl.h"

bool startup_await(const kubectl_target *at, const char *pod, error *err);
