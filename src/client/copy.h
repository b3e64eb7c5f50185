/* What the paths that users give mean for a copy into or out of a sandbox. */
#pragma once

#include "wire/tree_source.h"

/* Without `destination`, a path within the current folder keeps its place under /work, and any
 * other lands there under its last name. A destination that ends in "/" is a folder to put it in.
 */
bool copy_add(tree_source *source, const char *path, const char *destination, error *err);
/* The same, from SRC[:DEST]. */
bool copy_add_argument(tree_source *source, const char *argument, error *err);
/* The SRC of SRC[:DEST]. The caller frees it. */
char *copy_argument_path(const char *argument);

/* The part of `path` that names a file in the sandbox: relative if it lies in /work. NULL unless it
 * is a plain path to a file. */
const char *copy_file_name(const char *path, error *err);

/* Finds out before a run, not after it, that its files could not be written to `folder`. */
bool copy_check_destination(const char *folder, error *err);

/* The last name of a path, whatever slashes follow it. The caller frees it. */
char *copy_last_name(const char *path);
