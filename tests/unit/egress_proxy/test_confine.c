/* Each act is tried by a plain process, where it must succeed, and by a confined one. All that it
 * aims at belongs to this test. */
#include "unit.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/process.h"
#include "egress/proxy/confine.h"

enum { SUCCEEDED, REFUSED, BROKEN };

static char file_path[] = "/tmp/ctrun-confine-XXXXXX";
static struct sockaddr_un unix_server = {.sun_family = AF_UNIX};
static struct sockaddr_in listed_server, unlisted_server;
static socklen_t unix_size;
static pid_t bystander; /* a child of the process under test */

static socklen_t listen_at(void *address, socklen_t given, socklen_t room)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, address, given), 0);
    assert_int_equal(listen(fd, 8), 0);
    assert_int_equal(getsockname(fd, address, &room), 0);
    return room;
}

static int set_up(__attribute__((unused)) void **state)
{
    unix_size = listen_at(&unix_server, sizeof(sa_family_t), sizeof unix_server);
    listed_server = unlisted_server =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listen_at(&listed_server, sizeof listed_server, sizeof listed_server);
    listen_at(&unlisted_server, sizeof unlisted_server, sizeof unlisted_server);
    return close(mkstemp(file_path));
}

static int tear_down(__attribute__((unused)) void **state)
{
    return unlink(file_path);
}

static bool reach(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    return fd >= 0 && connect(fd, address, size) == 0;
}

static bool reach_unix_socket(void)
{
    return reach(&unix_server, unix_size);
}

static bool reach_listed_port(void)
{
    return reach(&listed_server, sizeof listed_server);
}

static bool reach_unlisted_port(void)
{
    return reach(&unlisted_server, sizeof unlisted_server);
}

static bool start_program(void)
{
    return execl("/bin/true", "true", NULL) == 0;
}

static bool signal_bystander(void)
{
    return kill(bystander, SIGCONT) == 0;
}

static bool trace_bystander(void)
{
    return ptrace(PTRACE_SEIZE, bystander, 0, 0) == 0;
}

static bool read_file(void)
{
    return open(file_path, O_RDONLY) >= 0;
}

static bool write_file(void)
{
    return open(file_path, O_WRONLY) >= 0;
}

static pid_t start_bystander(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        _exit(BROKEN);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    return pid;
}

static bool confine(void)
{
    proxy p = {0};
    strlist_adopt(&p.allow, xformat("127.0.0.1:%u", ntohs(listed_server.sin_port)));
    buffer filter = {0};
    error err;
    return confine_prepare(&filter, &err) && confine_worker(&filter, &p, &err);
}

static int attempt(bool (*act)(void), bool confined)
{
    pid_t pid = fork();
    if (pid == 0) {
        bystander = start_bystander();
        if (bystander < 0 || (confined && !confine()))
            _exit(BROKEN);
        _exit(act() ? SUCCEEDED : REFUSED);
    }
    return process_wait(pid);
}

static void assert_prevented(bool (*act)(void))
{
    assert_int_equal(attempt(act, false), SUCCEEDED);
    assert_int_equal(attempt(act, true), REFUSED);
}

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

TEST(a_worker_reaches_no_unix_socket)
{
    assert_prevented(reach_unix_socket);
}

TEST(a_worker_starts_and_touches_no_process)
{
    assert_prevented(start_program);
    assert_prevented(signal_bystander);
    assert_prevented(trace_bystander);
}

TEST(a_worker_writes_no_file)
{
    assert_prevented(write_file);
}

TEST(a_worker_reads_no_file_of_the_user)
{
    if (landlock_version() < 1)
        skip();
    assert_prevented(read_file);
}

TEST(a_worker_reaches_only_listed_ports)
{
    assert_int_equal(attempt(reach_listed_port, true), SUCCEEDED);
    if (landlock_version() < 4)
        skip();
    assert_prevented(reach_unlisted_port);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_reaches_no_unix_socket),
        cmocka_unit_test(a_worker_starts_and_touches_no_process),
        cmocka_unit_test(a_worker_writes_no_file),
        cmocka_unit_test(a_worker_reads_no_file_of_the_user),
        cmocka_unit_test(a_worker_reaches_only_listed_ports),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
