/* Adding a record to the log. */
#pragma once

#include "audit/store.h"

/* Numbers, stamps, chains and writes a record with these members; it is whole or absent. A current
 * file that has reached `file_size` is rotated first. */
bool chain_append(const char *folder, const cJSON *members, uint64_t file_size, error *err);
