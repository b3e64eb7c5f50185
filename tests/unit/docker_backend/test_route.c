#include "unit.h"

#include "backend/docker/route.h"

/* The port of the route, or 0 if it is refused. Nothing connects. */
static long port_of(const char *url, const char *certificates)
{
    endpoint place = {(char *)url, "DOCKER_HOST", (char *)certificates, {0}};
    error err;
    owned(route) *r = route_parse(&place, &err);
    return r ? strtol(r->port, NULL, 10) : 0;
}

TEST(plain_tcp_goes_only_to_loopback)
{
    assert_int_equal(port_of("tcp://127.8.0.1", NULL), 2375);
    assert_int_equal(port_of("tcp://localhost:9", NULL), 9);
    assert_int_equal(port_of("tcp://[::1]:9/", NULL), 9);
    assert_int_equal(port_of("tcp://192.0.2.1:9", NULL), 0);
    assert_int_equal(port_of("tcp://127.0.0.1.example:9", NULL), 0);
    assert_int_equal(port_of("tcp://localhost@engine.example:9", NULL), 0);
}

TEST(tls_goes_anywhere)
{
    assert_int_equal(port_of("tcp://engine.example", "/certificates"), 2376);
    assert_int_equal(port_of("tcp://192.0.2.1:9", "/certificates"), 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_tcp_goes_only_to_loopback),
        cmocka_unit_test(tls_goes_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
