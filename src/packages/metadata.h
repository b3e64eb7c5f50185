/* Inline script metadata, as in PEP 723. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Appends the `dependencies` of the script's block, if it has one. Lines must end in LF. */
bool metadata_dependencies(strlist *out, const char *code, error *err);
