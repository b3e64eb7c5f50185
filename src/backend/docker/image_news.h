/* Word that an engine's images have changed, given no later than the change is answered. */
#pragma once

#include "backend/docker/engine.h"

/* Returns a non-blocking descriptor that has something to read after any change, or -1 where the
 * engine offers no such thing. */
int image_news_open(engine *e);
