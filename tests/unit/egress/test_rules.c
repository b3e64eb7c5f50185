#include "unit.h"

#include "egress/egress.h"
#include "egress/rules.h"

#define LIST(...) (&(strlist){(char *[]){__VA_ARGS__, NULL}, COUNT(((char *[]){__VA_ARGS__}))})

static destination parsed(const char *text)
{
    destination d;
    assert_true(destination_parse(&d, bytes_of(text)));
    return d;
}

static bool allows(char *rule, const char *wanted)
{
    destination d = parsed(wanted);
    return rules_allow(LIST(rule), &d);
}

static const char *restriction(const char *text)
{
    ip_address address;
    assert_true(address_parse(&address, text));
    return address_restriction(&address);
}

TEST(a_destination_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"API.Example.COM.:0443", "api.example.com:443"},
        {"0x7f.1", "127.0.0.1"},
        {"0177.0.0.1", "127.0.0.1"},
        {"2130706433:80", "127.0.0.1:80"},
        {"[0:0::0001]:80", "[::1]:80"},
        {"[::FFFF:7f00:1]", "[::ffff:127.0.0.1]"},
        {"dead.beef", "dead.beef"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        destination d = parsed(cases[i][0]);
        assert_string_equal(destination_format(&d).text, cases[i][1]);
    }
}

TEST(a_doubtful_destination_is_refused)
{
    static const char *const cases[] = {
        "",          ".",       "a..b",      "a.b..",         "a b",       "a:",
        "a:0",       "a:65536", "a:+80",     "a:80:80",       "u@a",       "a%2eb",
        "a\\b",      "[::1",    "[::1]80",   "[fe80::1%lo]",  "[1.2.3.4]", "1.2.3.4 x",
        "1.2.3.256", "a.1",     "1.2.3.4.5", "b\xc3\xbc.com", "::1",
    };
    destination d;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_false(destination_parse(&d, bytes_of(cases[i])));
    assert_false(destination_parse(&d, (bytes){"a.com\0.b.com", 12}));

    scoped(buffer) name = {0};
    while (name.size < HOST_MOST_LENGTH - 1)
        buffer_append_text(&name, "a.");
    buffer_append_text(&name, "a");
    assert_true(destination_parse(&d, buffer_bytes(&name)));
    buffer_append_text(&name, "a");
    assert_false(destination_parse(&d, buffer_bytes(&name)));
}

TEST(a_rule_matches_whole_labels)
{
    assert_true(allows("Example.com.", "example.COM:443"));
    assert_false(allows("example.com", "www.example.com:443"));
    assert_false(allows("example.com", "example.com.evil.test:443"));
    assert_true(allows("*.example.com", "a.b.example.com:443"));
    assert_false(allows("*.example.com", "example.com:443"));
    assert_false(allows("*.example.com", "badexample.com:443"));
    assert_true(allows("2001:DB8::1", "[2001:db8:0::1]:443"));
    assert_false(allows("127.0.0.1", "[::ffff:127.0.0.1]:80"));
}

TEST(a_rule_without_a_port_means_80_and_443)
{
    assert_true(allows("example.com", "example.com:80"));
    assert_false(allows("example.com", "example.com:22"));
    assert_true(allows("example.com:8443", "example.com:8443"));
    assert_false(allows("example.com:8443", "example.com:443"));
}

TEST(a_faulty_rule_gets_advice)
{
    static const char *const cases[][2] = {
        {"https://example.com", "without a scheme"},
        {"10.0.0.0/8", "ranges cannot be listed"},
        {"b\xc3\xbc.com", "xn--"},
        {"010.0.0.1", "8.0.0.1"},
        {"443", "unusual"},
        {"*", "*.HOST"},
        {"a*.example.com", "*.HOST"},
        {"*.1.2.3.4", "*.HOST"},
    };
    error err;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(egress_rule_check(cases[i][0], &err));
        assert_contains(err.message, cases[i][1]);
    }
    assert_true(egress_rule_check("*.example.org:8443", &err));
    assert_true(egress_rule_check("10.0.0.5:8080", &err));
    assert_true(egress_rule_check("[::1]:8080", &err));
}

TEST(a_rule_covers_only_narrower_ones)
{
    assert_true(egress_rule_covers("*.example.com", "*.EXAMPLE.com"));
    assert_true(egress_rule_covers("*.example.com", "*.a.example.com:443"));
    assert_false(egress_rule_covers("*.a.example.com", "*.example.com"));
    assert_false(egress_rule_covers("example.com", "*.example.com"));
    assert_false(egress_rule_covers("example.com:443", "example.com"));
}

TEST(only_public_addresses_are_unrestricted)
{
    static const char *const restricted[] = {
        "0.0.0.0",       "10.255.255.255",  "100.64.0.0",     "100.127.255.255",   "127.1.2.3",
        "168.63.129.16", "169.254.169.254", "172.16.0.0",     "172.31.255.255",    "192.0.0.192",
        "192.168.1.1",   "198.19.255.255",  "224.0.0.1",      "255.255.255.255",   "::",
        "::1",           "::127.0.0.1",     "::ffff:8.8.8.8", "64:ff9b::10.0.0.1", "64:ff9b:1::1",
        "2001::1",       "2002:7f00:1::",   "fd00:ec2::254",  "fe80::1",           "fec0::1",
        "ff02::1",
    };
    static const char *const open[] = {
        "1.0.0.0",        "9.255.255.255", "11.0.0.0",        "100.63.255.255", "100.128.0.0",
        "172.15.255.255", "172.32.0.0",    "223.255.255.255", "2001:200::",     "64:ff9b::1.0.0.0",
    };
    for (size_t i = 0; i < COUNT(restricted); i++)
        assert_non_null(restriction(restricted[i]));
    for (size_t i = 0; i < COUNT(open); i++)
        assert_null(restriction(open[i]));
}

TEST(a_restricted_address_must_itself_be_listed)
{
    const strlist *own = LIST("11.0.0.1");
    destination inside = parsed("10.0.0.5:443"), ours = parsed("11.0.0.1:443");
    destination outside = parsed("11.0.0.2:443");
    assert_non_null(rules_refuse_address(LIST("a.test", "10.0.0.5:8080"), own, &inside));
    assert_null(rules_refuse_address(LIST("a.test", "10.0.0.5"), own, &inside));
    assert_contains(rules_refuse_address(LIST("a.test"), own, &ours), "this machine");
    assert_null(rules_refuse_address(LIST("a.test", "11.0.0.1"), own, &ours));
    assert_null(rules_refuse_address(LIST("a.test"), own, &outside));
}

TEST(a_key_travels_encrypted_or_over_loopback)
{
    error err;
    assert_true(egress_route_url_check("https://api.example.com/v1", &err));
    assert_true(egress_route_url_check("http://127.0.0.1:8000", &err));
    assert_true(egress_route_url_check("http://[::1]:8000/", &err));
    assert_false(egress_route_url_check("http://api.example.com", &err));
    assert_false(egress_route_url_check("http://10.0.0.5", &err));
    assert_false(egress_route_url_check("http://127.0.0.1@example.com", &err));
    assert_false(egress_route_url_check("https://api.example.com/?v=1", &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_destination_has_one_spelling),
        cmocka_unit_test(a_doubtful_destination_is_refused),
        cmocka_unit_test(a_rule_matches_whole_labels),
        cmocka_unit_test(a_rule_without_a_port_means_80_and_443),
        cmocka_unit_test(a_faulty_rule_gets_advice),
        cmocka_unit_test(a_rule_covers_only_narrower_ones),
        cmocka_unit_test(only_public_addresses_are_unrestricted),
        cmocka_unit_test(a_restricted_address_must_itself_be_listed),
        cmocka_unit_test(a_key_travels_encrypted_or_over_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
