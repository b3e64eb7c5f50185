/* The names of images: [REGISTRY/]PATH[:TAG][@DIGEST]. */
#pragma once

#include "base/error.h"

/* Images under this prefix are built on the user's machine. The name is not ours on any registry,
 * so none of them is ever pulled. */
#define LOCAL_IMAGE_PREFIX "ctrun/"
#define DEFAULT_REGISTRY "docker.io"
#define DEFAULT_REGISTRY_ALIAS "index.docker.io"

typedef struct {
    char *registry;   /* DEFAULT_REGISTRY where none is named */
    char *repository; /* as written, with its registry */
    char *version;    /* the digest, else the tag, else "latest" */
} reference;

/* Text that passes can go into the path of a URL as it is. */
bool reference_parse(reference *out, const char *text, error *err);
void reference_free(reference *r);
