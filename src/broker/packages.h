/* --with: which packages a plan gets, and having them ready to mount. */
#pragma once

#include "broker/plan.h"

/* Settles `packages` and `manager` from the request, the script's metadata and the session. */
bool packages_choose(plan *p, caller *c, bool session_is_fixed, error *err);

/* Whether the finished profile and its ceilings let this sandbox have them. */
bool packages_check(const plan *p, error *err);

/* Once the image is known: finds them in the cache or installs them, and completes the layer. */
bool packages_provide(plan *p, caller *c, error *err);
