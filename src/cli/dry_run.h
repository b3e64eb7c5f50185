/* A result's `dry_run`, for people. */
#pragma once

#include "base/json.h"

void dry_run_print(const cJSON *result);
