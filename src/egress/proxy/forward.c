#include "egress/proxy/forward.h"

#include <string.h>

#include "base/text.h"
#include "egress/proxy/body.h"
#include "egress/proxy/mask.h"
#include "egress/proxy/trust.h"

DEFINE_OWNED(CURL, curl_easy_cleanup)
typedef struct curl_slist curl_slist;
DEFINE_OWNED(curl_slist, curl_slist_free_all)

enum { TRANSFER_BUFFER_SIZE = 256 * KIB, RESPONSE_HEAD_MOST_SIZE = 256 * KIB };

/* These describe one connection, and so go no further in either direction. */
static const char *const hop_headers[] = {
    "Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "TE",
    "Trailer",    "Upgrade",    "Transfer-Encoding",   "Content-Length",   NULL,
};
static const char *const replaced_headers[] = {"Host", "Expect", NULL};
/* A key that came back compressed, or in parts, could not be masked. */
static const char *const route_dropped_headers[] = {"Accept-Encoding", "Range", "If-Range",
                                                    "Request-Range", NULL};
/* libcurl would add these by itself. */
static const char *const default_headers[] = {"Accept:", "Expect:"};

typedef struct {
    proxy *proxy;
    const request *request;
    const egress_route *route;
    CURL *curl;
    int upstream;
    body_reader body;
    mask mask;
    buffer head;   /* of the response, as far as it has come */
    buffer piece;  /* of its body, masked */
    bool answered; /* the head has gone to the sandbox */
    bool chunked;
} exchange;

static void exchange_free(exchange *x)
{
    close_fd(&x->upstream);
    mask_free(&x->mask);
    buffer_free(&x->head);
    buffer_free(&x->piece);
}

static bool passes_to_server(const char *header, const egress_route *route)
{
    if (header_is_one_of(header, hop_headers) || header_is_one_of(header, replaced_headers))
        return false;
    return !route ||
           !(header_is(header, route->header) || header_is_one_of(header, route_dropped_headers));
}

static curl_slist *request_headers(const request *r, const egress_route *route)
{
    curl_slist *list = curl_slist_append(NULL, "Connection: close");
    for (size_t i = 0; i < COUNT(default_headers); i++)
        list = curl_slist_append(list, default_headers[i]);
    if (route)
        list = curl_slist_append(list, route->header);
    strlist_each (header, &r->headers) {
        if (!passes_to_server(header, route))
            continue;
        /* "Name;" is how libcurl is given a header with no value. */
        int name_length = (int)strcspn(header, ":");
        autofree char *empty =
            text_equal(header + name_length, ": ") ? xformat("%.*s;", name_length, header) : NULL;
        list = curl_slist_append(list, empty ? empty : header);
    }
    return list;
}

static bool send_piece(exchange *x)
{
    if (x->piece.size == 0)
        return true;
    if (x->chunked) {
        autofree char *size = xformat("%zx\r\n", x->piece.size);
        buffer_append_text(&x->piece, "\r\n");
        if (!proxy_write(x->proxy, bytes_of(size)))
            return false;
    }
    bool sent = proxy_write(x->proxy, buffer_bytes(&x->piece));
    buffer_truncate(&x->piece, 0);
    return sent;
}

static const char *response_header(const exchange *x, const char *name)
{
    struct curl_header *found;
    return curl_easy_header(x->curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                     : NULL;
}

/* A body of unknown length goes in chunks, so that the client can tell when it is cut short. */
static void add_framing(exchange *x, long status)
{
    bool decoded = response_header(x, "Transfer-Encoding") ||
                   (x->route && response_header(x, "Content-Encoding"));
    bool bodiless = status == 204 || status == 304 || text_equal(x->request->method, "HEAD");
    const char *length = response_header(x, "Content-Length");
    if (length && !decoded) {
        buffer_printf(&x->head, "Content-Length: %s\r\n", length);
    } else if (!bodiless && !x->request->http_1_0) {
        buffer_append_text(&x->head, "Transfer-Encoding: chunked\r\n");
        x->chunked = true;
    }
}

static bool finish_head(exchange *x)
{
    long status = 0;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        buffer_truncate(&x->head, 0);
        return true;
    }
    add_framing(x, status);
    buffer_append_text(&x->head, "Connection: close\r\n\r\n");
    scoped(buffer) masked = {0};
    mask_feed(&x->mask, &masked, buffer_bytes(&x->head));
    x->answered = true;
    return proxy_write(x->proxy, buffer_bytes(&masked));
}

static bool take_header(exchange *x, const char *line)
{
    if (x->answered) /* a trailer */
        return true;
    if (!*line)
        return finish_head(x);
    if (x->head.size == 0)
        buffer_printf(&x->head, "HTTP/1.1%s\r\n", strchrnul(line, ' '));
    else if (!header_is_one_of(line, hop_headers) &&
             !(x->route && header_is(line, "Content-Encoding")))
        buffer_printf(&x->head, "%s\r\n", line);
    return x->head.size <= RESPONSE_HEAD_MOST_SIZE;
}

static size_t on_header(char *data, size_t unit, size_t count, void *context)
{
    autofree char *line = xstrndup(data, unit * count);
    line[strcspn(line, "\r\n")] = '\0';
    return take_header(context, line) ? count : 0;
}

static size_t on_response_body(char *data, size_t unit, size_t count, void *context)
{
    exchange *x = context;
    mask_feed(&x->mask, &x->piece, (bytes){data, unit * count});
    return send_piece(x) ? count : 0;
}

static size_t on_request_body(char *into, size_t unit, size_t count, void *context)
{
    ssize_t size = body_read(context, into, unit * count);
    return size < 0 ? CURL_READFUNC_ABORT : (size_t)size;
}

static curl_socket_t on_open_socket(void *context, __attribute__((unused)) curlsocktype purpose,
                                    __attribute__((unused)) struct curl_sockaddr *address)
{
    return take_fd(&((exchange *)context)->upstream);
}

static int on_socket_options(__attribute__((unused)) void *context,
                             __attribute__((unused)) curl_socket_t fd,
                             __attribute__((unused)) curlsocktype purpose)
{
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

/* libcurl gets the socket that was checked, and can open no other. The address given here is never
 * used: it only keeps libcurl from resolving the name again. */
static curl_slist *use_upstream(exchange *x)
{
    curl_slist *unused_address = curl_slist_append(NULL, "::127.0.0.1:");
    curl_easy_setopt(x->curl, CURLOPT_CONNECT_TO, unused_address);
    curl_easy_setopt(x->curl, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    curl_easy_setopt(x->curl, CURLOPT_OPENSOCKETDATA, x);
    curl_easy_setopt(x->curl, CURLOPT_SOCKOPTFUNCTION, on_socket_options);
    curl_easy_setopt(x->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(x->curl, CURLOPT_NOSIGNAL, 1L);
    return unused_address;
}

static void describe_request(exchange *x, const http_url *url)
{
    const request *r = x->request;
    autofree char *origin =
        xformat("%s://%s/", url->secure ? "https" : "http", destination_format(&url->server).text);
    autofree char *target = xformat("%s%s", *url->rest == '/' ? "" : "/", url->rest);
    curl_easy_setopt(x->curl, CURLOPT_URL, origin);
    curl_easy_setopt(x->curl, CURLOPT_REQUEST_TARGET, target);
    curl_easy_setopt(x->curl, CURLOPT_CUSTOMREQUEST, r->method);
    curl_easy_setopt(x->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (text_equal(r->method, "HEAD")) {
        curl_easy_setopt(x->curl, CURLOPT_NOBODY, 1L);
    } else if (r->framing != BODY_NONE) {
        curl_off_t size = r->framing == BODY_SIZED ? (curl_off_t)r->body_size : -1;
        curl_easy_setopt(x->curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(x->curl, CURLOPT_INFILESIZE_LARGE, size);
        curl_easy_setopt(x->curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_SIZE);
        curl_easy_setopt(x->curl, CURLOPT_READFUNCTION, on_request_body);
        curl_easy_setopt(x->curl, CURLOPT_READDATA, &x->body);
    }
}

static void receive_response(exchange *x)
{
    curl_easy_setopt(x->curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_SIZE);
    curl_easy_setopt(x->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(x->curl, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(x->curl, CURLOPT_WRITEFUNCTION, on_response_body);
    curl_easy_setopt(x->curl, CURLOPT_WRITEDATA, x);
    if (x->route) {
        mask_add(&x->mask, x->route->key);
        /* This also has libcurl decode the body of a server that compresses it regardless. */
        curl_easy_setopt(x->curl, CURLOPT_ACCEPT_ENCODING, "identity");
    }
}

/* After a failure, what the mask still holds is dropped: it may be most of a key. */
static void conclude(exchange *x, const http_url *url, CURLcode outcome)
{
    if (outcome == CURLE_OK && x->answered) {
        mask_flush(&x->mask, &x->piece);
        if (send_piece(x) && x->chunked)
            proxy_write(x->proxy, bytes_of("0\r\n\r\n"));
    } else if (!x->answered && outcome == CURLE_ABORTED_BY_CALLBACK) {
        proxy_reject(x->proxy, HTTP_BAD_REQUEST, "the request's body is malformed or cut short");
    } else if (!x->answered) {
        proxy_reject(x->proxy, HTTP_BAD_GATEWAY, "the request to %s failed: %s",
                     destination_format(&url->server).text,
                     curl_easy_strerror(outcome == CURLE_OK ? CURLE_WEIRD_SERVER_REPLY : outcome));
    }
}

void forward(proxy *p, const request *r, const http_url *url, int upstream,
             const egress_route *route)
{
    owned(CURL) *curl = curl_easy_init();
    scoped(exchange) x = {.proxy = p,
                          .request = r,
                          .route = route,
                          .curl = curl,
                          .upstream = upstream,
                          .body = body_open(p, r)};
    owned(curl_slist) *address = use_upstream(&x);
    owned(curl_slist) *headers = request_headers(r, route);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)OPENING_MOST_MS);
    trust_apply(curl);
    describe_request(&x, url);
    receive_response(&x);

    const char *expectation = request_header(r, "Expect");
    if (expectation && strcasecmp(expectation, "100-continue") == 0 && !r->http_1_0)
        proxy_write(p, bytes_of("HTTP/1.1 100 Continue\r\n\r\n"));
    conclude(&x, url, curl_easy_perform(curl));
}
