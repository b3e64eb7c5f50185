/* What a shared broker does between calls: saves idle sessions, deletes expired ones, and removes
 * the sandboxes that a dead broker or a failing engine has left behind. */
#pragma once

#include "broker/broker.h"

bool upkeep_start(broker *b, error *err);
/* Sweeps once more, if anything may have been left behind. */
void upkeep_finish(broker *b);
