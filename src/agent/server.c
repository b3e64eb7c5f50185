#include "agent/server.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "agent/secret.h"
#include "base/host.h"
#include "base/text.h"
#include "base/units.h"

enum { MOST_REPLY_BYTES = 4 * MIB, CONNECT_TIMEOUT_MS = 20000, MOST_QUOTED = 400 };

DEFINE_OWNED(CURLU, curl_url_cleanup)

struct server {
    const dialect *dialect;
    char *url, *key;
    CURL *curl;
    CURLM *multi;
    struct curl_slist *headers;
    buffer received;
};

static char *url_part(CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(url, which, &part, 0);
    char *copy = xstrdup(part);
    curl_free(part);
    return copy;
}

static bool is_loopback(CURLU *url)
{
    autofree char *host = url_part(url, CURLUPART_HOST);
    return host_is_loopback(host);
}

static bool check_url(CURLU *url, const dialect *d, const char *base, const char *key, error *err)
{
    curl_url_set(url, CURLUPART_URL, base, 0);
    autofree char *scheme = url_part(url, CURLUPART_SCHEME), *user = url_part(url, CURLUPART_USER);
    bool in_clear = text_equal(scheme, "http");
    if (!in_clear && !text_equal(scheme, "https"))
        return fail(err, ERROR_USAGE, "the base URL must be an http:// or https:// URL, such as %s",
                    d->default_url);
    if (user || secret_is_in(key, bytes_of(base)))
        return fail(err, ERROR_USAGE, "the base URL holds a credential; give it only in %s",
                    d->key_variable);
    if (key && in_clear && !is_loopback(url))
        return fail(err, ERROR_USAGE, "%s would go to %s in clear text; use https, or unset it",
                    d->key_variable, base);
    if (!key && text_equal(base, d->default_url))
        return fail(err, ERROR_USAGE, "set %s, or give a server of your own with --base-url",
                    d->key_variable);
    for (const char *c = key; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return fail(err, ERROR_USAGE, "%s holds more than a key; check how it was set",
                        d->key_variable);
    return true;
}

/* A query, such as an API's version, stays at the end. */
static char *with_path(CURLU *url, const char *path)
{
    autofree char *base = url_part(url, CURLUPART_PATH);
    autofree char *whole = xformat("%s%s%s", base, text_ends_with(base, "/") ? "" : "/", path);
    curl_url_set(url, CURLUPART_PATH, whole, 0);
    return url_part(url, CURLUPART_URL);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    buffer *received = context;
    if (received->size + size * count > MOST_REPLY_BYTES)
        return 0;
    buffer_append(received, data, size * count);
    return size * count;
}

static struct curl_slist *make_headers(const dialect *d, const char *key)
{
    autofree char *credential = key ? xformat("Authorization: Bearer %s", key) : NULL;
    const char *lines[] = {"Content-Type: application/json", "Accept: application/json",
                           "Expect:", d->fixed_header, credential};
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < COUNT(lines); i++)
        if (lines[i])
            headers = curl_slist_append(headers, lines[i]);
    return headers;
}

server *server_new(const dialect *d, const char *base_url, const char *key, uint64_t timeout_ms,
                   error *err)
{
    owned(CURLU) *url = curl_url();
    if (!check_url(url, d, base_url, key, err))
        return NULL;

    server *s = NEW(server);
    s->dialect = d;
    s->url = with_path(url, d->path);
    s->key = xstrdup(key);
    s->curl = curl_easy_init();
    s->multi = curl_multi_init();
    s->headers = make_headers(d, key);
    curl_easy_setopt(s->curl, CURLOPT_URL, s->url);
    curl_easy_setopt(s->curl, CURLOPT_HTTPHEADER, s->headers);
    curl_easy_setopt(s->curl, CURLOPT_USERAGENT, "ctrun/" CTRUN_VERSION);
    curl_easy_setopt(s->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(s->curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    curl_easy_setopt(s->curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(s->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(s->curl, CURLOPT_WRITEDATA, &s->received);
    /* A proxy from the environment would carry the key off this machine in clear text. */
    if (is_loopback(url))
        curl_easy_setopt(s->curl, CURLOPT_PROXY, "");
    return s;
}

void server_free(server *s)
{
    curl_easy_cleanup(s->curl);
    curl_multi_cleanup(s->multi);
    curl_slist_free_all(s->headers);
    buffer_free(&s->received);
    free(s->url);
    free(s->key);
    free(s);
}

void response_free(response *r)
{
    cJSON_Delete(r->body);
}

static CURLcode transfer(server *s, int cancel_fd)
{
    struct curl_waitfd cancel = {cancel_fd, CURL_WAIT_POLLIN, 0};
    int running = 1, left;
    curl_multi_add_handle(s->multi, s->curl);
    while (!cancel.revents && curl_multi_perform(s->multi, &running) == CURLM_OK && running)
        curl_multi_poll(s->multi, &cancel, 1, 1000, NULL);
    const CURLMsg *end = curl_multi_info_read(s->multi, &left);
    CURLcode code = end ? end->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(s->multi, s->curl);
    return code;
}

static bool fail_transfer(response *out, const server *s, CURLcode code, error *err)
{
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return fail(err, ERROR_CANCELLED, "cancelled");
    if (code == CURLE_WRITE_ERROR)
        return fail(err, ERROR_MODEL, "the reply of %s is over %s; set --max-tokens", s->url,
                    format_size(MOST_REPLY_BYTES).text);
    out->worth_retrying = code != CURLE_PEER_FAILED_VERIFICATION;
    return fail(err, ERROR_MODEL, "no reply from %s: %s; check %s", s->url,
                curl_easy_strerror(code),
                code == CURLE_OPERATION_TIMEDOUT ? "--request-timeout" : "--base-url");
}

/* The server's own words: where both APIs put them, where their imitators do, or else all. */
static char *quote(const response *r, const server *s)
{
    const char *places[] = {json_string(json_get(r->body, "error"), "message"),
                            json_string(r->body, "error"), json_string(r->body, "message")};
    for (size_t i = 0; i < COUNT(places); i++)
        if (places[i])
            return xstrdup(places[i]);
    autofree char *all = r->body ? json_format(r->body) : xstrdup(buffer_text(&s->received));
    return secret_hide(s->key, all);
}

static bool fail_status(response *out, const server *s, error *err)
{
    long status = out->status;
    if (status / 100 == 3)
        return fail(err, ERROR_MODEL, "%s redirects (%ld); give the final address with --base-url",
                    s->url, status);

    curl_off_t seconds = 0;
    curl_easy_getinfo(s->curl, CURLINFO_RETRY_AFTER, &seconds);
    out->retry_after_ms = seconds > 0 ? (uint64_t)MIN(seconds, INT32_MAX) * 1000 : 0;
    out->worth_retrying = status == 408 || status == 409 || status == 429 || status >= 500;

    const char *suspect = status == 401 || status == 403   ? s->dialect->key_variable
                          : status == 404 || status == 200 ? "--model, --api and --base-url"
                                                           : NULL;
    autofree char *words = quote(out, s);
    return fail(err, ERROR_MODEL, "%s answered %ld: %.*s%s%s", s->url, status, MOST_QUOTED, words,
                suspect ? "; check " : "", suspect ? suspect : "");
}

bool server_post(response *out, server *s, const char *body, int cancel_fd, error *err)
{
    buffer_truncate(&s->received, 0);
    curl_easy_setopt(s->curl, CURLOPT_POSTFIELDS, body);
    CURLcode code = transfer(s, cancel_fd);
    if (code != CURLE_OK)
        return fail_transfer(out, s, code, err);

    curl_easy_getinfo(s->curl, CURLINFO_RESPONSE_CODE, &out->status);
    out->body = json_parse(buffer_bytes(&s->received), err);
    secret_hide_within(s->key, out->body);
    const cJSON *fault = json_get(out->body, "error");
    return (out->status == 200 && out->body && (!fault || cJSON_IsNull(fault))) ||
           fail_status(out, s, err);
}
