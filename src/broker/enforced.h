/* Fail closed: compares what a guest found the kernel to enforce with what was asked for. */
#pragma once

#include "broker/spec.h"

/* `facts` is the fields of READY. Returns a result's `enforced`, or refuses by name what is
 * missing. */
cJSON *enforced_check(const sandbox_spec *spec, bytes facts, bool limits_vouched, error *err);
