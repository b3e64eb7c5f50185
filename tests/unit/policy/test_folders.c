#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/policy.h"

static char root[] = "/tmp/ctrun-folders-XXXXXX";

static int plant(__attribute__((unused)) void **state)
{
    error err;
    bool made = mkdtemp(root) && chdir(root) == 0 && folder_make("uploads/a", 0700, &err) &&
                folder_make("uploads2", 0700, &err) && folder_make("private/state/a", 0700, &err) &&
                folder_make("run", 0700, &err) &&
                file_replace("run/engine.sock", (bytes){0}, &err) &&
                symlink("uploads", "link") == 0 && symlink("private", "to-private") == 0 &&
                symlink("../uploads2", "uploads/planted") == 0 &&
                symlink("uploads/planted", "to-planted") == 0 && symlink("run", "var-run") == 0;
    return made ? 0 : -1;
}

static int clear(__attribute__((unused)) void **state)
{
    return folder_remove(AT_FDCWD, root) ? 0 : -1;
}

static void add_paths(strlist *out, const char *paths)
{
    while (*(paths += strspn(paths, " "))) {
        autofree char *path = xstrndup(paths, strcspn(paths, " "));
        strlist_adopt(out, path_join(root, path));
        paths += strlen(path);
    }
}

/* Paths are separated by spaces and taken from `root`. The outcome is "READ | WRITE", or the error.
 */
static void expect(const char *readable, const char *writable, bool valid, const char *outcome)
{
    profile p = {0};
    scoped(strlist) guarded = {0};
    add_paths(&p.files.read, readable);
    add_paths(&p.files.write, writable);
    add_paths(&guarded, "private/state var-run/engine.sock to-private/not/yet/made uploads22");

    error err;
    assert_int_equal(policy_resolve_folders(&p, &guarded, &err), valid);
    autofree char *reads = strlist_join(&p.files.read, " ");
    autofree char *writes = strlist_join(&p.files.write, " ");
    autofree char *both = xformat("%s | %s", reads, writes);
    autofree char *found = text_replace(valid ? both : err.message, root, "");
    if (valid)
        assert_string_equal(found, outcome);
    else
        assert_contains(found, outcome);
    strlist_free(&p.files.read);
    strlist_free(&p.files.write);
}

TEST(paths_are_resolved)
{
    expect("uploads/a/../../uploads2/", "link//a/.", true, "/uploads2 | /uploads/a");
    expect("uploads link uploads2", "uploads2", true, "/uploads | /uploads2");
}

TEST(a_guarded_place_is_refused_by_any_name)
{
    expect("private/state", "", false, "files.read: /private/state overlaps /private/state");
    expect("", "private/state/a", false, "files.write: /private/state/a overlaps");
    expect("to-private", "", false, "/private overlaps /private/state");
    expect("uploads/../run", "", false, "/run overlaps /run/engine.sock");

    error err;
    assert_true(folder_make("private/not", 0700, &err));
    expect("private/not", "", false, "overlaps /private/not/yet/made");
}

TEST(the_sandboxes_own_folders_are_refused)
{
    const char *paths[] = {"/", "/proc", "/proc/self", "/sys", "/dev", "/tmp", "/usr/../dev/"};
    for (size_t i = 0; i < COUNT(paths); i++)
        expect(paths[i], "", false, "overlaps the sandbox's own");
}

TEST(only_a_folder_that_exists_will_do)
{
    expect("missing", "", false, "cannot use /missing: No such file or directory; create");
    expect("run/engine.sock", "", false, "is not a folder");
}

TEST(a_link_that_code_could_have_planted_is_not_followed)
{
    expect("uploads/planted", "", true, "/uploads2 | ");
    expect("uploads/planted", "uploads", false, "leads through a link");
    expect("to-planted", "link", false, "leads through a link");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_resolved),
        cmocka_unit_test(a_guarded_place_is_refused_by_any_name),
        cmocka_unit_test(the_sandboxes_own_folders_are_refused),
        cmocka_unit_test(only_a_folder_that_exists_will_do),
        cmocka_unit_test(a_link_that_code_could_have_planted_is_not_followed),
    };
    return cmocka_run_group_tests(tests, plant, clear);
}
