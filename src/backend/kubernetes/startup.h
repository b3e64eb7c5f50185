/* Following a new pod until it runs, or until it is plain that it will not. */
#pragma once

#include "backend/kubernetes/kubectl.h"

/* Gives up once `stop_signal` is readable. */
bool startup_await(const kubectl_target *at, const char *pod, int stop_signal, error *err);
