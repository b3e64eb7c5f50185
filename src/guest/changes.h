/* Which files under /work a call created or changed.
 *
 * An index holds how each file last looked. It is brought up to date by a walk or, where there were
 * files before the call, from inotify's events, so that a call costs the same however many those
 * are. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

/* `{0}` is an empty index that walks. */
typedef struct {
    void *files; /* a tsearch(3) tree, by path */
    uint64_t generation, walk;
    bool must_watch, watching, stale;
    /* The code is done with its folders, so their modes may be changed to read them. */
    bool unlocks;
    int inotify;
    void *folders; /* a tsearch(3) tree, by watch descriptor */
} changes;

/* Uses inotify from now on, or reads every file where the kernel has no instance to spare: a write
 * through a mapping may leave the metadata as it was. */
void changes_watch(changes *c);
void changes_forget(changes *c);

/* Stands for the present state of /work. */
uint64_t changes_mark(changes *c);
/* Appends, sorted and relative to /work, the files and links that are new or changed since `mark`.
 */
void changes_since(strlist *out, changes *c, uint64_t mark);
