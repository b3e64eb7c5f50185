/* Suggestions for a word that was mistyped. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* The candidate that `word` is most likely a typo of, or NULL. */
const char *spelling_nearest(const char *word, const strlist *candidates);
/* Ends the message in `err` with that candidate, or else with all of them. Returns false. */
bool fail_suggesting(error *err, const char *word, const strlist *candidates);
