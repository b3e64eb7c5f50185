/* What holds for every frame of a guest's, whichever call it belongs to. */
#pragma once

#include "wire/frame.h"

/* Fails with ERROR_PROTOCOL. */
bool guest_frame_check(const frame *f, error *err);
