/* A request, with its profile and language looked up and its flags applied. */
#pragma once

#include "broker/binding.h"
#include "broker/spec.h"

typedef struct {
    const char *config_folder;
    profile profile;
    session_binding binding;
    language language; /* the code's; for a command, the sandbox's */
    strlist images;    /* to choose from */
    sandbox_spec spec;
    bool is_resolved;
    bool is_command;
    strlist words; /* the command, or the code's arguments */
    strlist env;   /* the caller's own */
    strlist extra_hosts, packages;
    const package_manager *manager; /* NULL where there are no packages */
} plan;

/* `fixed` is the session's binding, or NULL. A flag that conflicts with it is an error. */
bool plan_make(plan *out, caller *c, const session_binding *fixed, error *err);
void plan_free(plan *p);

/* Completes the spec, pulling the image and installing the packages if need be. A second call
 * does nothing. */
bool plan_resolve_image(plan *p, caller *c, error *err);
