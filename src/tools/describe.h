/* What the model is told about its sandboxes: languages, packages, network, folders and limits. */
#pragma once

#include "tools/offer.h"

void describe_offer(buffer *out, const offer *o);
