/* Everything that is fixed when a sandbox starts. Timeouts, variables, files and hosts are not:
 * they apply to each call. */
#pragma once

#include "broker/broker.h"
#include "packages/manager.h"

typedef struct {
    backend *backend;
    confinement confinement;
    strlist env;      /* over the image's own */
    buffer hello;     /* fields of HELLO, less the environment */
    buffer boot;      /* fields of BOOT; empty where the language has no booted interpreter */
    buffer rehearsal; /* fields of the RUN in broker/rehearsal.h; may be empty */
    buffer shape;     /* equal for two specs that confine alike, whatever their images' ids */
} sandbox_spec;

/* Leaves the image to be resolved. */
void spec_build(sandbox_spec *out, broker *b, const profile *p, const language *lang);
/* Leaves the layer's content to be provided. */
void spec_add_packages(sandbox_spec *spec, const package_manager *m, const strlist *packages);
void spec_copy(sandbox_spec *out, const sandbox_spec *from);
void sandbox_spec_free(sandbox_spec *spec);
/* Stands in for a CPU cap where there is no cgroup. It is for a sandbox that is used once, since a
 * process that serves many calls adds up their time. */
void spec_limit_cpu_time(sandbox_spec *spec);

bool spec_same_shape(const sandbox_spec *a, const sandbox_spec *b);
/* Whether a sandbox of one can stand in for the other. */
bool spec_equal(const sandbox_spec *a, const sandbox_spec *b);

/* The fields of BOOT for `lang`. */
void spec_boot(buffer *out, const profile *p, const language *lang);
/* The fields of RUN that compile and run `code`, but for its file's name. */
void spec_program(buffer *out, const language *lang, bytes code);
/* The variables that the language and the profile add. */
void spec_variables(strlist *out, const profile *p, const language *lang);
