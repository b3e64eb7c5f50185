/* Numbers in the small text files of /proc and /sys. */
#pragma once

#include <stdint.h>

#define KERNEL_UNKNOWN UINT64_MAX

/* The number that follows `label` at the start of a line; "" means the start of the file.
 * KERNEL_UNKNOWN if there is no such file, label or number. */
uint64_t kernel_number(int fd, const char *label, int base);
uint64_t kernel_number_at(const char *path, const char *label, int base);
