/* What the guest does where gVisor is the kernel.
 *
 * gVisor lets any process open another's descriptors through /proc, and kill PID 1. So the guest
 * starts there as gVisor's root, which makes its stream root's, and at once becomes the code's user
 * for good. A filter stands in for the protection from signals. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

bool gvisor_is_kernel(void);

/* Gives up root and every capability, and takes no more signals. */
bool gvisor_enter(uid_t user, gid_t group, error *err);
/* Whether a process of the guest's user is kept from the guest's standard streams. */
bool gvisor_streams_are_private(void);
