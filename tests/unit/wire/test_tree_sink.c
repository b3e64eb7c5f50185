/* What only a guest that has been taken over could send. */
#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/tree_sink.h"

static char scratch[32];

static int enter_scratch(void **state)
{
    (void)state;
    snprintf(scratch, sizeof scratch, "/tmp/ctrun-test-XXXXXX");
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int leave_scratch(void **state)
{
    (void)state;
    return chdir("/") == 0 && folder_remove(AT_FDCWD, scratch) ? 0 : -1;
}

static bool feed(tree_sink *sink, frame_type type, bytes payload, error *err)
{
    return tree_sink_feed(sink, &(frame){type, 1, payload}, err);
}

static bool begin(tree_sink *sink, tree_entry entry, error *err)
{
    scoped(buffer) fields = {0};
    tree_entry_write(&fields, &entry);
    return feed(sink, FRAME_ENTRY, buffer_bytes(&fields), err);
}

static void send_file(tree_sink *sink, const char *path)
{
    error err;
    assert_true(begin(sink, (tree_entry){.path = path, .mode = 0644}, &err));
    assert_true(feed(sink, FRAME_CONTENT, bytes_of("planted"), &err));
    assert_true(feed(sink, FRAME_CONTENT, (bytes){0}, &err));
}

static void assert_folder_holds(const char *folder, const char *expected)
{
    scoped(strlist) names = {0};
    assert_true(folder_list(&names, AT_FDCWD, folder));
    strlist_sort(&names);
    autofree char *joined = strlist_join(&names, " ");
    assert_string_equal(joined, expected);
}

TEST(a_path_cannot_leave_the_folder)
{
    autofree char *absolute = path_join(scratch, "absolute");
    const char *const paths[] = {"../up", absolute, "a/../../around"};
    owned(tree_sink) *guarded = tree_sink_new_guarded("out", NULL);
    send_file(guarded, "fine");
    for (size_t i = 0; i < COUNT(paths); i++)
        send_file(guarded, paths[i]);
    assert_int_equal(tree_sink_refused(guarded)->count, COUNT(paths));
    assert_folder_holds(".", "out");

    owned(tree_sink) *control = tree_sink_new_trusting("out");
    for (size_t i = 0; i < COUNT(paths); i++)
        send_file(control, paths[i]);
    assert_folder_holds(".", "absolute around out up");
}

TEST(a_link_that_was_just_made_is_not_followed)
{
    owned(tree_sink) *sink = tree_sink_new_guarded("out", NULL);
    error err;
    send_file(sink, "real/file");
    assert_true(begin(sink, (tree_entry){ENTRY_LINK, "link", .target = "real"}, &err));
    send_file(sink, "link/through");
    assert_true(begin(sink, (tree_entry){ENTRY_HARD_LINK, "twin", .target = "real/file"}, &err));
    assert_folder_holds("out", "link real");
    assert_folder_holds("out/real", "file");
}

TEST(only_the_name_that_was_asked_for_arrives)
{
    owned(tree_sink) *sink = tree_sink_new_guarded(".", "report");
    send_file(sink, ".bashrc");
    send_file(sink, "report2");
    send_file(sink, "report");
    assert_folder_holds(".", "report");
}

TEST(half_a_file_leaves_nothing)
{
    tree_sink *sink = tree_sink_new_guarded(".", NULL);
    error err;
    assert_true(begin(sink, (tree_entry){.path = "half", .mode = 0644}, &err));
    assert_true(feed(sink, FRAME_CONTENT, bytes_of("some"), &err));
    assert_false(feed(sink, FRAME_TREE_END, (bytes){0}, &err));
    tree_sink_free(sink);
    assert_folder_holds(".", "");
}

TEST(count_and_size_are_capped)
{
    owned(tree_sink) *many = tree_sink_new_guarded(".", NULL),
                     *large = tree_sink_new_guarded(".", NULL);
    error err;
    size_t count = 0;
    while (begin(many, (tree_entry){ENTRY_FOLDER, .path = ".git"}, &err))
        count++;
    assert_int_equal(count, TREE_MOST_ENTRIES);

    static const char piece[FRAME_CHUNK];
    assert_true(begin(large, (tree_entry){.path = ".git/large"}, &err));
    for (count = 0; feed(large, FRAME_CONTENT, (bytes){piece, sizeof piece}, &err); count++)
        continue;
    assert_int_equal(count, TREE_MOST_BYTES / sizeof piece);
    assert_int_equal(err.code, ERROR_TOO_LARGE);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_path_cannot_leave_the_folder),
        IN_SCRATCH(a_link_that_was_just_made_is_not_followed),
        IN_SCRATCH(only_the_name_that_was_asked_for_arrives),
        IN_SCRATCH(half_a_file_leaves_nothing),
        IN_SCRATCH(count_and_size_are_capped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
