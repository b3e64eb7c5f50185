#include "unit.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "client/exchange.h"

TEST(a_broker_that_dies_during_an_upload_is_not_a_cancellation)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    scoped(buffer) last_words = {0};
    frame_put(&last_words, FRAME_PROCEED, 1, (bytes){0});
    assert_true(file_write_all(ends[1], buffer_bytes(&last_words)));
    close(ends[1]);

    connection c = {.fd = ends[0]};
    owned(cJSON) *request = client_request("run");
    error err;
    assert_null(exchange_call(&c, &(client_call){.request = request}, &err));
    assert_true(c.heard);
    assert_int_equal(err.code, ERROR_BROKER);
    buffer_free(&c.in);
    buffer_free(&c.out);
    close(c.fd);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broker_that_dies_during_an_upload_is_not_a_cancellation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
