#include "unit.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "egress/egress.h"

static const strlist no_hosts;

static void assert_denies(void)
{
    egress_connection connection;
    error err;
    assert_true(egress_connect(&connection, &(egress_rules){.allow = &no_hosts}, &err));
    autoclose int stream = connection.stream, denials = connection.denials;
    assert_true(file_write_all(stream, bytes_of("CONNECT 127.0.0.2:443 HTTP/1.1\r\n\r\n")));
    shutdown(stream, SHUT_WR);

    scoped(buffer) reply = {0}, record = {0};
    assert_true(file_read_fd(&reply, stream, "the reply", MIB, &err));
    assert_true(file_read_fd(&record, denials, "the denials", MIB, &err));
    assert_contains(buffer_text(&reply), "HTTP/1.1 403 ");
    assert_string_equal(buffer_text(&record), "127.0.0.2:443\tnot on the allow-list\n");
}

static pid_t only_child(void)
{
    scoped(buffer) children = {0};
    error err;
    assert_true(file_read(&children, "/proc/thread-self/children", KIB, &err));
    char *rest;
    long pid = strtol(buffer_text(&children), &rest, 10);
    assert_string_equal(rest, " ");
    return (pid_t)pid;
}

TEST(a_proxy_that_dies_is_reaped_and_replaced)
{
    assert_denies();
    assert_denies();
    pid_t first = only_child();
    kill(first, SIGKILL);
    assert_int_equal(waitid(P_PID, first, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_denies();
    assert_int_not_equal(only_child(), first);
}

TEST(a_key_cannot_add_a_header)
{
    egress_route route = {"api", "https://127.0.0.2", "X-Key: a\r\nX-Other: b", "a\r\nX-Other: b"};
    egress_connection connection;
    error err;
    assert_false(egress_connect(&connection, &(egress_rules){&no_hosts, &route, 1}, &err));
    assert_contains(err.message, "one line");
}

TEST(variables_that_are_set_already_are_kept)
{
    scoped(strlist) env = {0};
    strlist_set(&env, "no_proxy", "");
    strlist_set(&env, "NODE_OPTIONS", "--no-warnings");
    egress_set_variables(&env);
    assert_string_equal(strlist_get(&env, "no_proxy"), "");
    assert_string_equal(strlist_get(&env, "NODE_OPTIONS"),
                        "--require " EGRESS_NODE_PRELOAD " --no-warnings");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_proxy_that_dies_is_reaped_and_replaced),
        cmocka_unit_test(a_key_cannot_add_a_header),
        cmocka_unit_test(variables_that_are_set_already_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
