#include "unit.h"

#include "egress/proxy/hello.h"
#include "egress/proxy/mask.h"
#include "egress/proxy/request.h"
#include "egress/proxy/route.h"

#define LITERAL(text) ((bytes){text, sizeof(text) - 1})
/* A server_name extension, for a name of six letters. */
#define NAMED(name) "\0\0\0\13\0\11\0\0\6" name

static bool parses(bytes head)
{
    scoped(request) r = {0};
    error err;
    return request_parse(&r, head, &err);
}

static void append_vector(buffer *out, size_t length_width, bytes content)
{
    while (length_width--)
        buffer_append(out, &(char){(char)(content.size >> 8 * length_width)}, 1);
    buffer_append(out, content.data, content.size);
}

static buffer client_hello(bytes extensions)
{
    scoped(buffer) hello = {0}, message = {0};
    bytes start = LITERAL("\3\3"
                          "0123456789abcdef0123456789abcdef"
                          "\0"
                          "\0\2\23\1"
                          "\1\0");
    buffer_append(&hello, start.data, start.size);
    append_vector(&hello, 2, extensions);
    buffer_append_text(&message, "\1");
    append_vector(&message, 3, buffer_bytes(&hello));

    buffer record = {0};
    buffer_append_text(&record, "\26\3\1");
    append_vector(&record, 2, buffer_bytes(&message));
    return record;
}

static hello_state state_with(bytes extensions)
{
    scoped(buffer) record = client_hello(extensions);
    destination name;
    return hello_server_name(&name, buffer_bytes(&record));
}

TEST(a_head_that_could_be_read_two_ways_is_refused)
{
    static const char *const headers[] = {
        "Content-Length: 1\r\nContent-Length: 1",
        "Content-Length: 1, 1",
        "Content-Length: +1",
        "Content-Length: 18446744073709551617",
        "Content-Length : 1",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: chunked\r\ntransfer-encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 0",
        "Host: a\r\nHOST: b",
        "A: 1\r\n Host: b",
        "A: 1\nHost: b",
        "A: 1\rHost: b",
        ": 1",
    };
    for (size_t i = 0; i < COUNT(headers); i++) {
        autofree char *head = xformat("POST / HTTP/1.1\r\n%s\r\n\r\n", headers[i]);
        assert_false(parses(bytes_of(head)));
    }
    assert_false(parses(LITERAL("GET / HTTP/1.1\r\nA: 1\0\r\n\r\n")));
    assert_false(parses(LITERAL("GET /a b HTTP/1.1\r\n\r\n")));
    assert_false(parses(LITERAL("GET http://a#@b/ HTTP/1.1\r\n\r\n")));
    assert_false(parses(LITERAL("PRI * HTTP/2.0\r\n\r\n")));
    assert_false(parses(LITERAL("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n")));
    assert_true(parses(LITERAL("POST / HTTP/1.1\r\nTransfer-Encoding:\tChunked \r\n\r\n")));
}

TEST(a_heads_end_is_found_however_it_arrives)
{
    bytes input = LITERAL("GET / HTTP/1.1\r\nA: 1\r\n\r\nbody\r\n\r\n");
    size_t size = input.size - strlen("body\r\n\r\n");
    for (size_t seen = 0; seen < size; seen++) {
        assert_int_equal(request_head_size((bytes){input.data, seen}, 0), 0);
        assert_int_equal(request_head_size(input, seen), size);
    }
}

TEST(a_hello_gives_its_name_only_once_it_is_whole)
{
    scoped(buffer) record = client_hello(LITERAL("\0\25\0\1x" NAMED("A.test")));
    destination name;
    for (size_t size = 0; size < record.size; size++)
        assert_int_equal(hello_server_name(&name, (bytes){record.data, size}), HELLO_INCOMPLETE);
    assert_int_equal(hello_server_name(&name, buffer_bytes(&record)), HELLO_COMPLETE);
    assert_string_equal(name.host, "a.test");
}

TEST(a_hello_with_a_doubtful_name_is_malformed)
{
    assert_int_equal(state_with(LITERAL(NAMED("a.test") NAMED("b.test"))), HELLO_MALFORMED);
    assert_int_equal(state_with(LITERAL("\0\0\0\12\0\10\0\0\1a\0\0\1b")), HELLO_MALFORMED);
    assert_int_equal(state_with(LITERAL(NAMED("a\0test"))), HELLO_MALFORMED);
    assert_int_equal(state_with(LITERAL(NAMED("a.t:80"))), HELLO_MALFORMED);
    assert_int_equal(state_with(LITERAL(NAMED("a.test") "\0")), HELLO_MALFORMED);
}

/* Each sample has an allocation of exactly its size, for the sanitizers to watch. */
static char *damaged(bytes sample, unsigned *seed)
{
    char *copy = memcpy(xcalloc(sample.size, 1), sample.data, sample.size);
    for (int i = rand_r(seed) % 3; i >= 0; i--)
        copy[rand_r(seed) % sample.size] = (char)rand_r(seed);
    return copy;
}

TEST(damaged_input_yields_only_plain_names_and_lines)
{
    scoped(buffer) record = client_hello(LITERAL(NAMED("a.test")));
    bytes head = LITERAL("POST http://a.test/ HTTP/1.1\r\nA: 1\r\nContent-Length: 1\r\n\r\n");
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        autofree char *hello = damaged(buffer_bytes(&record), &seed);
        destination name;
        if (hello_server_name(&name, (bytes){hello, record.size}) == HELLO_COMPLETE)
            assert_null(strpbrk(name.host, "\t\n /:"));

        autofree char *text = damaged(head, &seed);
        scoped(request) r = {0};
        error err;
        if (request_parse(&r, (bytes){text, head.size}, &err)) {
            autofree char *headers = strlist_join(&r.headers, "");
            assert_null(strpbrk(headers, "\r\n"));
            assert_null(strpbrk(r.target, "\r\n "));
        }
    }
}

TEST(a_key_is_masked_wherever_the_stream_is_cut)
{
    bytes stream = LITERAL("k/y+k/y+ k\\/y+\nk%2Fy%2B k/y");
    for (size_t cut = 0; cut <= stream.size; cut++) {
        scoped(mask) m = {0};
        scoped(buffer) out = {0};
        mask_add(&m, "k/y+");
        mask_feed(&m, &out, (bytes){stream.data, cut});
        mask_feed(&m, &out, (bytes){stream.data + cut, stream.size - cut});
        mask_flush(&m, &out);
        assert_string_equal(buffer_text(&out), "******** *****\n******** k/y");
    }
}

static size_t passed_at_once(const char *text)
{
    scoped(mask) m = {0};
    scoped(buffer) out = {0};
    mask_add(&m, "secret");
    mask_feed(&m, &out, bytes_of(text));
    return out.size;
}

TEST(a_right_guess_is_held_back_no_longer_than_a_wrong_one)
{
    assert_int_equal(passed_at_once("guess: sec"), passed_at_once("guess: xyz"));
    assert_int_equal(passed_at_once("data: sec\n"), strlen("data: sec\n"));
}

TEST(a_path_stays_below_its_route)
{
    static const char *const escaping[] = {
        "/..",     "/a/../../b", "/%2e%2E/b",     "/.%2e%2fb", "/%252e%252e/b",
        "/..;x/b", "/..\\b",     "/%c0%ae%c0%ae", "/..%00/b",  "/..?q",
    };
    static const char *const staying[] = {"", "/", "/a..b/...", "/a%2Fb", "/%C3%BC", "/a?to=/../b"};
    for (size_t i = 0; i < COUNT(escaping); i++)
        assert_true(route_path_escapes(escaping[i]));
    for (size_t i = 0; i < COUNT(staying); i++)
        assert_false(route_path_escapes(staying[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_that_could_be_read_two_ways_is_refused),
        cmocka_unit_test(a_heads_end_is_found_however_it_arrives),
        cmocka_unit_test(a_hello_gives_its_name_only_once_it_is_whole),
        cmocka_unit_test(a_hello_with_a_doubtful_name_is_malformed),
        cmocka_unit_test(damaged_input_yields_only_plain_names_and_lines),
        cmocka_unit_test(a_key_is_masked_wherever_the_stream_is_cut),
        cmocka_unit_test(a_right_guess_is_held_back_no_longer_than_a_wrong_one),
        cmocka_unit_test(a_path_stays_below_its_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
