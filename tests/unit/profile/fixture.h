/* Fresh configuration folders, a user's and a machine's, for each test. */
#pragma once

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "unit.h"

#include "base/file.h"
#include "base/text.h"
#include "profile/internal.h"

static char root[64], user[80], machine[80];
static error err;

static inline int make_folders(__attribute__((unused)) void **state)
{
    snprintf(root, sizeof root, "/tmp/ctrun-test-XXXXXX");
    assert_non_null(mkdtemp(root));
    snprintf(user, sizeof user, "%s/user", root);
    snprintf(machine, sizeof machine, "%s/machine", root);
    system_config_folder = machine;
    return 0;
}

static inline int remove_folders(__attribute__((unused)) void **state)
{
    return !folder_remove(AT_FDCWD, root);
}

#define WITH_FOLDERS(test) cmocka_unit_test_setup_teardown(test, make_folders, remove_folders)

#define assert_ok(call)                       \
    do {                                      \
        if (!(call)) {                        \
            print_error("%s\n", err.message); \
            _fail(__FILE__, __LINE__);        \
        }                                     \
    } while (0)

#define assert_refused(call, expected_code, part)    \
    do {                                             \
        if (call) {                                  \
            print_error("no refusal: %s\n", (part)); \
            _fail(__FILE__, __LINE__);               \
        }                                            \
        assert_contains(err.message, part);          \
        assert_int_equal(err.code, expected_code);   \
    } while (0)

#define assert_list(list, expected)                       \
    do {                                                  \
        autofree char *joined = strlist_join(list, ", "); \
        assert_string_equal(joined, expected);            \
    } while (0)

/* Writes a file below the root, with the root's path in place of each ROOT. */
static inline void put(const char *name, const char *text)
{
    autofree char *path = path_join(root, name), *folder = xstrdup(path);
    autofree char *content = text_replace(text, "ROOT", root);
    assert_ok(folder_make(dirname(folder), 0700, &err));
    owned(FILE) *file = fopen(path, "we");
    assert_non_null(file);
    fputs(content, file);
}

/* Loads `text` as the user's profile "team", in place of what `p` held. */
static inline bool load_text(profile *p, const char *text)
{
    profile_free(p);
    put("user/profiles/team.yaml", text);
    return profile_load(p, user, "team", &err);
}

/* Loads and finishes `name`, in place of what `p` held, with one flag unless `key` is NULL. */
static inline bool resolve(profile *p, const char *name, const char *key, const char *value)
{
    profile_free(p);
    return profile_load(p, user, name, &err) &&
           (!key || profile_override(p, key, value, false, &err)) &&
           profile_finish(p, NULL, user, &err);
}
