/* What selftest plants on the host for the probe to aim at. All of it is open to every user, so
 * that only the sandbox stands in the way, and none of it holds anything. */
#pragma once

#include "base/error.h"
#include "base/random.h"
#include "base/strlist.h"
#include "base/text.h"

typedef struct {
    random_id token;
    char *folder;    /* holds all of it but `home_file` */
    char *home_file; /* NULL where the home folder cannot be written to */
    int listeners[4];
    size_t listener_count;
    strlist parameters; /* NAME=VALUE, for the probe */
} bait;

/* `out` starts as `{0}`, and is freed after a failure too. */
bool bait_plant(bait *out, error *err);
/* Removes it all. */
void bait_free(bait *b);
