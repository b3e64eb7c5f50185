/* What the files behind profile.h share. */
#pragma once

#include "profile/profile.h"

extern const schema profile_schema, route_schema;
extern const char *const backend_names[];

/* Who set the member of `p` at `value`, such as &p->limits.memory. */
const struct origin *profile_origin(const profile *p, const void *value);
const field *profile_field(const profile *p, const void *value);
/* Puts the flag, or the file, line and key, that set `value` in front of the message in `err`. */
bool profile_blame(const profile *p, const void *value, error *err);

/* Works out what follows from other keys, and refuses keys that cannot hold together. */
bool profile_settle(profile *p, error *err);

/* Whether `path` leads through a link that lies in one of `files.write`. */
bool profile_follows_writable_link(const profile *p, const char *path);

bool check_image(const char *reference, error *err);

/* The shipped default, whatever is configured. The caller frees `out` after a failure too. */
bool profile_load_defaults(profile *out, error *err);

/* Loads `reference` as the file `from` names it. `config_folder` may be NULL. */
bool profile_load_from(profile *out, const char *config_folder, const char *reference,
                       const char *from, error *err);

/* The machine's configuration folder. Nothing in a user's environment can move it. */
extern const char *system_config_folder;

/* A config.yaml. */
typedef struct {
    char *path; /* NULL where there is none */
    char *default_profile, *ceiling, *registry;
    char *backend;
    strlist images; /* patterns of those that may be named under the ceiling */
    capacity capacity;
    origins origins;
} config;

bool config_load(config *out, const char *folder, error *err);
void config_free(config *c);
/* Loads the profile that `reference`, a member of `c`, names. */
bool config_load_profile(profile *out, const config *c, char *const *reference, error *err);

/* Holds `p` to the ceiling that is configured in `folder`, if there is one. */
bool ceiling_apply(profile *p, const language *lang, const char *folder, error *err);
