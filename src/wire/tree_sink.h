/* Unpacks tree frames. Each file arrives whole or not at all. */
#pragma once

#include "base/strlist.h"
#include "wire/tree.h"

/* What may come out of a sandbox in one call. */
#define TREE_MOST_ENTRIES 200000
#define TREE_MOST_BYTES (8 * GIB)

typedef struct tree_sink tree_sink;

/* For the host, where every frame is hostile. Entries land only beneath `folder`, which is made on
 * demand; never through a link and never in .git. With `only`, they land at or beneath that name.
 */
tree_sink *tree_sink_new_guarded(const char *folder, const char *only);
/* For the inside of a sandbox: paths are absolute or relative to `folder`, and links are followed.
 */
tree_sink *tree_sink_new_trusting(const char *folder);
/* Writes the content of a single file to `fd`, which stays the caller's. */
tree_sink *tree_sink_new_stream(int fd);

void tree_sink_free(tree_sink *sink);
DEFINE_OWNED(tree_sink, tree_sink_free)

bool tree_sink_feed(tree_sink *sink, const frame *f, error *err);

/* How many files, links and folders it has made. */
uint64_t tree_sink_written(const tree_sink *sink);
/* What a guarded sink replaced, and what it would not write, as "PATH (reason)". */
const strlist *tree_sink_overwritten(const tree_sink *sink);
const strlist *tree_sink_refused(const tree_sink *sink);
