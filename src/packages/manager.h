/* pip and npm: what each takes for a package, and where what it installs is found. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "packages/index.h"

typedef struct {
    const char *name;
    const char *languages[4];
    /* The canonical name in `spec`, or NULL unless that is a package of an index and no more. */
    char *(*parse)(const char *spec);
    const char *example;
    bool folds_names; /* letter case, "-", "_" and "." make no difference */
    const index_dialect *dialect;

    const char *interpreter, *script_name;
    const char *progress_prefix; /* of the lines of its output that are worth showing */

    const char *folder;          /* where the packages are mounted */
    const char *search_paths[3]; /* NAME=FOLDER, to be added to that variable */
} package_manager;

/* NULL for a language that has none. */
const package_manager *package_manager_for(const char *language);
bytes package_manager_script(const package_manager *m);

/* The name of the package that `spec` asks for, which the caller frees. An option, a URL or a path
 * is ERROR_PACKAGES. */
char *package_name(const package_manager *m, const char *spec, error *err);
/* Whether one of `patterns` matches a result of package_name. */
bool package_is_listed(const package_manager *m, const strlist *patterns, const char *name);
