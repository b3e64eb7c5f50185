#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/chain.h"
#include "audit/reader.h"
#include "audit/verify.h"
#include "base/file.h"
#include "base/process.h"

/* Small enough to rotate every few records. */
enum { SMALL_FILE = 1000 };

static char folder[32];

static int enter(__attribute__((unused)) void **state)
{
    snprintf(folder, sizeof folder, "/tmp/ctrun-audit-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave(__attribute__((unused)) void **state)
{
    return folder_remove(AT_FDCWD, folder) ? 0 : -1;
}

static bool append(int count, uint64_t file_size)
{
    owned(cJSON) *members = cJSON_CreateObject();
    json_set_text(members, "event", "test");
    error err;
    while (count-- > 0)
        if (!chain_append(folder, members, file_size, &err))
            return false;
    return true;
}

static verification verify(void)
{
    verification v;
    error err;
    assert_true(audit_verify(&v, folder, &(verify_options){0}, &err));
    return v;
}

static void expect_intact(uint64_t records)
{
    verification v = verify();
    assert_string_equal(v.problem, "");
    assert_int_equal(v.records, records);
}

static off_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void *write_some(void *failed)
{
    return append(50, SMALL_FILE * 10) ? NULL : failed;
}

TEST(processes_and_threads_share_one_chain_across_rotations)
{
    pid_t children[3];
    for (size_t i = 0; i < COUNT(children); i++) {
        children[i] = fork();
        if (children[i] == 0) {
            pthread_t thread;
            void *failed = folder;
            pthread_create(&thread, NULL, write_some, folder);
            _exit(write_some(folder) || pthread_join(thread, &failed) || failed);
        }
    }
    /* A reader never sees the log between two states. */
    for (int i = 0; i < 20; i++)
        assert_string_equal(verify().problem, "");
    for (size_t i = 0; i < COUNT(children); i++)
        assert_int_equal(process_wait(children[i]), 0);
    expect_intact(300);

    scoped(strlist) files = {0};
    assert_true(folder_list(&files, AT_FDCWD, "."));
    assert_true(files.count > 5);
}

TEST(a_writer_may_be_killed_at_any_moment)
{
    unsigned seed = 1;
    for (int round = 0; round < 40; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(append(1000000, SMALL_FILE * 10));
        usleep((unsigned)rand_r(&seed) % 3000);
        kill(child, SIGKILL);
        assert_int_equal(process_wait(child), 128 + SIGKILL);
        assert_string_equal(verify().problem, "");
    }
    uint64_t before = verify().records;
    assert_true(append(1, STORE_FILE_SIZE));
    expect_intact(before + 1);
}

/* What a kill leaves: all of the third record but `missing` bytes, and the head of the second. */
static void interrupt_third_record(off_t missing)
{
    error err;
    scoped(buffer) head = {0};
    assert_true(append(2, STORE_FILE_SIZE) && file_read(&head, STORE_HEAD, KIB, &err));
    assert_true(append(1, STORE_FILE_SIZE) && file_replace(STORE_HEAD, buffer_bytes(&head), &err));
    assert_int_equal(truncate(STORE_CURRENT, size_of(STORE_CURRENT) - missing), 0);
}

TEST(an_interrupted_record_is_kept_or_dropped_whole)
{
    static const struct {
        off_t missing;
        uint64_t records;
    } cases[] = {{0, 3}, {1, 3}, {2, 2}, {150, 2}};
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        interrupt_third_record(cases[i / 2].missing);
        if (i % 2)
            assert_int_equal(rename(STORE_CURRENT, "audit.jsonl.1"), 0);
        expect_intact(cases[i / 2].records);
        assert_true(append(1, STORE_FILE_SIZE));
        expect_intact(cases[i / 2].records + 1);
        assert_int_equal(leave(NULL) + enter(NULL), 0);
    }
}

TEST(an_outside_rotation_continues_the_chain)
{
    assert_true(append(2, STORE_FILE_SIZE));
    assert_int_equal(rename(STORE_CURRENT, "audit.jsonl.2"), 0);
    assert_true(append(2, STORE_FILE_SIZE));
    assert_int_equal(rename(STORE_CURRENT, "audit.jsonl.1"), 0);

    autoclose int made = creat(STORE_CURRENT, 0);
    assert_int_equal(fchmod(made, 0644), 0);
    assert_true(append(2, STORE_FILE_SIZE));
    expect_intact(6);
    struct stat status;
    assert_int_equal(fstat(made, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(later_records_do_not_cover_up_a_cut)
{
    assert_true(append(2, STORE_FILE_SIZE));
    off_t two_records = size_of(STORE_CURRENT);
    assert_true(append(2, STORE_FILE_SIZE));
    assert_int_equal(truncate(STORE_CURRENT, two_records), 0);
    assert_contains(verify().problem, "records 3 to 4 are missing");
    assert_true(append(1, STORE_FILE_SIZE));
    assert_contains(verify().problem, "record 5 follows record 2");
}

TEST(a_record_that_does_not_fit_leaves_no_trace)
{
    assert_true(append(2, STORE_FILE_SIZE));
    off_t before = size_of(STORE_CURRENT);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)before + 50, (rlim_t)before + 50});
        _exit(append(1, STORE_FILE_SIZE) ? 0 : 7);
    }
    assert_int_equal(process_wait(child), 7);
    assert_int_equal(size_of(STORE_CURRENT), before);
    assert_true(append(1, STORE_FILE_SIZE));
    expect_intact(3);
}

TEST(a_change_to_any_byte_is_found)
{
    assert_true(append(3, STORE_FILE_SIZE));
    autoclose int fd = open(STORE_CURRENT, O_RDWR);
    for (off_t at = 0; at < size_of(STORE_CURRENT); at++) {
        char original;
        assert_int_equal(pread(fd, &original, 1, at), 1);
        assert_int_equal(pwrite(fd, &(char){(char)(original ^ 1)}, 1, at), 1);
        assert_string_not_equal(verify().problem, "");
        assert_int_equal(pwrite(fd, &original, 1, at), 1);
    }
    expect_intact(3);
}

static bool expect_next(void *context, const log_line *line, __attribute__((unused)) error *err)
{
    uint64_t *next = context;
    record_frame frame;
    assert_true(record_read_frame(&frame, line->text));
    assert_int_equal(frame.link.seq, (*next)++);
    return frame.link.seq < 50;
}

static bool expect_next_and_write_on(void *context, const log_line *line, error *err)
{
    if (*(uint64_t *)context == 20)
        assert_true(append(30, SMALL_FILE));
    return expect_next(context, line, err);
}

TEST(a_tail_crosses_rotations)
{
    assert_true(append(20, SMALL_FILE));
    error err;
    for (uint64_t count = 0; count < 25; count++) {
        uint64_t next = count < 20 ? 21 - count : 1;
        assert_true(audit_tail(folder, count, false, expect_next, &next, &err));
        assert_int_equal(next, 21);
    }

    uint64_t next = 19;
    assert_false(audit_tail(folder, 2, true, expect_next_and_write_on, &next, &err));
    assert_int_equal(next, 51);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(processes_and_threads_share_one_chain_across_rotations),
        IN_FOLDER(a_writer_may_be_killed_at_any_moment),
        IN_FOLDER(an_interrupted_record_is_kept_or_dropped_whole),
        IN_FOLDER(an_outside_rotation_continues_the_chain),
        IN_FOLDER(later_records_do_not_cover_up_a_cut),
        IN_FOLDER(a_record_that_does_not_fit_leaves_no_trace),
        IN_FOLDER(a_change_to_any_byte_is_found),
        IN_FOLDER(a_tail_crosses_rotations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
