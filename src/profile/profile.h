/* A profile says how code is confined and what it may do; docs/profiles.md has the schema. */
#pragma once

#include "base/json.h"
#include "base/resources.h"
#include "profile/language.h"
#include "profile/schema.h"

typedef enum { TIER_PERMISSIONS = 1, TIER_NETWORK, TIER_CONTAINER, TIER_SESSION } tier;
typedef enum { BACKEND_DOCKER, BACKEND_PROCESS, BACKEND_KUBERNETES, BACKEND_COUNT } backend_kind;
typedef enum { RISK_LOW, RISK_MEDIUM, RISK_HIGH, RISK_CRITICAL } risk;

const char *tier_name(tier t);
const char *risk_name(risk r);

/* An entry of `policy.rules`. It has one of `match` and `check`. */
typedef struct {
    char *match; /* a PCRE2 pattern over the code or the command line */
    char *check; /* the name of a built-in check that goes by a command's words */
    risk risk;
    char *reason;
} policy_rule;

/* An entry of `network.routes`: a local URL behind which the host adds a credential. */
typedef struct {
    char *name;     /* the code calls SANDBOX_PROXY_URL/NAME/... */
    char *url;      /* where that goes */
    char *header;   /* "Authorization: Bearer {key}" */
    char *key_env;  /* the caller's variable that holds the key, or */
    char *key_file; /* the host file that does */
    char *url_env;  /* a variable of the sandbox to set to the local URL, or NULL */
} credential_route;

/* How much a broker takes on at once; docs/capacity.md has the keys. */
typedef struct {
    uint64_t calls, memory, queue, wait_ms;
} capacity;

/* The machine's and the user's. */
enum { PROFILE_MOST_CEILINGS = 2 };

typedef struct {
    char *name, *description;
    char *path;      /* of its file; NULL for a shipped one */
    char *reference; /* what loads it again: its name, or the path by which it was named */
    uint64_t version;
    char *extends; /* only while it loads */
    tier tier;
    backend_kind backend;
    char *image, *runtime; /* or NULL */
    resource_limits limits;
    strlist env; /* NAME=VALUE */
    struct {
        strlist read, write;
    } files;
    struct {
        bool restricted; /* `allow` was given; an empty one allows nothing */
        strlist allow;   /* "ls", "git status" */
        bool children;   /* whether the program may start processes */
    } commands;
    struct {
        strlist allow; /* "api.example.com", "*.example.org:8443" */
        credential_route *routes;
        size_t route_count;
    } network;
    struct {
        strlist allow; /* fnmatch patterns */
        bool build;    /* source distributions and install scripts may run */
        /* The `allow` of each ceiling, to which the broker holds every package. */
        strlist ceilings[PROFILE_MOST_CEILINGS];
        size_t ceiling_count;
    } packages;
    struct {
        uint64_t size;
        strlist preload;
    } pool;
    struct {
        uint64_t idle_ms, keep_ms, max;
    } session;
    struct {
        strlist deny_imports;
        policy_rule *rules;
        size_t rule_count;
        bool queue;           /* with no terminal, a high risk waits for `ctrun approvals` */
        uint64_t approval_ms; /* how long a question waits for its answer */
    } policy;
    /* From config.yaml. */
    backend_kind container_backend; /* for tiers 3 and 4, where no profile names one */
    char *registry;                 /* or NULL */
    capacity capacity;              /* 0 for what it leaves out */
    origins origins;
} profile;

/* `reference` is a name, an absolute path, or NULL for the default. Names are looked for in
 * `config_folder`/profiles, in /etc/ctrun/profiles and then among the shipped ones. Files are
 * read anew each time. A failure leaves `out` empty. */
bool profile_load(profile *out, const char *config_folder, const char *reference, error *err);
void profile_free(profile *p);

/* Appends every name that profile_load would find, and sorts the list. */
void profile_names(strlist *out, const char *config_folder);

/* Sets one key, such as "limits.memory", as a flag does. For a list, such as "network.allow", it
 * adds an item. An untrusted caller may only lower a limit. */
bool profile_override(profile *p, const char *key, const char *value, bool untrusted, error *err);

/* The last step before use. Applies the limits that `lang` (or NULL) brings, shrinks default tmpfs
 * sizes to fit the memory, and holds the result to the operator's ceiling. */
bool profile_finish(profile *p, const language *lang, const char *config_folder, error *err);

/* Refuses a listed folder that leads through a link in `files.write`, where an earlier run could
 * have planted it. Once the folders are resolved, no such link shows. */
bool profile_check_links(const profile *p, error *err);

/* In the shape of the YAML, with sizes in bytes and durations in milliseconds. */
cJSON *profile_to_json(const profile *p);
/* A file that loads as the same profile. The caller frees it. */
char *profile_to_yaml(const profile *p);
/* The JSON Schema of such files. */
cJSON *profile_json_schema(error *err);
