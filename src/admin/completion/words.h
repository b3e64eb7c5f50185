/* Reading an unfinished command line. */
#pragma once

#include "base/strlist.h"

/* Prints what may stand in place of the last of `words`, which are those after "ctrun"; values.h
 * has the form. For `--option=VALUE` it is what may stand in place of VALUE. */
void words_complete(const strlist *words);
