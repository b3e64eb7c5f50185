/* A TLS connection cannot be read by one thread and written by another, so one thread owns it and
 * copies both ways. */
#include "backend/docker/route_tcp.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

/* Bytes that have been read from one side and not yet written to the other. */
typedef struct {
    char data[64 * KIB];
    size_t start, end;
} parcel;

typedef struct {
    CURL *remote;
    int local, complaints;
    char reason[CURL_ERROR_SIZE];
    parcel up, down;
} tunnel;

typedef enum { STEP_MOVED, STEP_BLOCKED, STEP_ENDED } step;

static void tunnel_free(tunnel *t)
{
    if (*t->reason)
        dprintf(t->complaints, "%s\n", t->reason);
    curl_easy_cleanup(t->remote);
    close_fd(&t->complaints);
    close_fd(&t->local);
    free(t);
}

static bool is_empty(const parcel *p)
{
    return p->start == p->end;
}

static step local_step(size_t *count, ssize_t moved)
{
    if (moved <= 0)
        return moved < 0 && errno == EAGAIN ? STEP_BLOCKED : STEP_ENDED;
    *count += (size_t)moved;
    return STEP_MOVED;
}

static step remote_step(size_t *count, CURLcode outcome, size_t moved)
{
    if (outcome != CURLE_OK || moved == 0)
        return outcome == CURLE_AGAIN ? STEP_BLOCKED : STEP_ENDED;
    *count += moved;
    return STEP_MOVED;
}

static step move_up(tunnel *t)
{
    parcel *p = &t->up;
    if (is_empty(p)) {
        p->start = p->end = 0;
        return local_step(&p->end, recv(t->local, p->data, sizeof p->data, MSG_DONTWAIT));
    }
    size_t sent = 0;
    CURLcode outcome = curl_easy_send(t->remote, p->data + p->start, p->end - p->start, &sent);
    return remote_step(&p->start, outcome, sent);
}

static step move_down(tunnel *t)
{
    parcel *p = &t->down;
    if (!is_empty(p))
        return local_step(&p->start, send(t->local, p->data + p->start, p->end - p->start,
                                          MSG_DONTWAIT | MSG_NOSIGNAL));
    p->start = p->end = 0;
    size_t received = 0;
    CURLcode outcome = curl_easy_recv(t->remote, p->data, sizeof p->data, &received);
    return remote_step(&p->end, outcome, received);
}

static bool wait_for_either(const tunnel *t, int remote)
{
    short from_local = is_empty(&t->up) ? POLLIN : 0, to_remote = from_local ? 0 : POLLOUT;
    short from_remote = is_empty(&t->down) ? POLLIN : 0, to_local = from_remote ? 0 : POLLOUT;
    short local_events = (short)(from_local | to_local);
    short remote_events = (short)(from_remote | to_remote);
    /* A side that is not being waited on would still report its hang-up, again and again. */
    struct pollfd sides[] = {{local_events ? t->local : -1, local_events, 0},
                             {remote_events ? remote : -1, remote_events, 0}};
    return TEMP_FAILURE_RETRY(poll(sides, COUNT(sides), -1)) > 0;
}

static void copy_both_ways(tunnel *t)
{
    curl_socket_t remote = CURL_SOCKET_BAD;
    curl_easy_getinfo(t->remote, CURLINFO_ACTIVESOCKET, &remote);
    for (;;) {
        step down = move_down(t);
        step up = down == STEP_ENDED ? down : move_up(t);
        if (up == STEP_ENDED)
            return;
        if (up == STEP_BLOCKED && down == STEP_BLOCKED && !wait_for_either(t, remote))
            return;
    }
}

static void *carry(void *argument)
{
    /* OpenSSL writes to the socket without MSG_NOSIGNAL. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    tunnel *t = argument;
    if (curl_easy_perform(t->remote) == CURLE_OK)
        copy_both_ways(t);
    tunnel_free(t);
    return NULL;
}

/* As with `docker`, each file is optional: without ca.pem, the machine's authorities are trusted.
 */
static void set_certificates(CURL *handle, const char *folder)
{
    static const struct {
        const char *name;
        CURLoption option;
    } files[] = {
        {"ca.pem", CURLOPT_CAINFO}, {"cert.pem", CURLOPT_SSLCERT}, {"key.pem", CURLOPT_SSLKEY}};
    for (size_t i = 0; i < COUNT(files); i++) {
        autofree char *path = path_join(folder, files[i].name);
        if (access(path, F_OK) < 0 && errno == ENOENT)
            continue;
        curl_easy_setopt(handle, files[i].option, path);
        if (files[i].option == CURLOPT_CAINFO)
            curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    /* The bytes are HTTP/1.1, whatever else libcurl could offer. */
    curl_easy_setopt(handle, CURLOPT_SSL_ENABLE_ALPN, 0L);
}

bool tcp_carry(const route *r, int fd, error *err)
{
    tunnel *t = NEW(tunnel);
    t->local = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    t->complaints = fcntl(r->complaints, F_DUPFD_CLOEXEC, 0);
    t->remote = curl_easy_init();

    autofree char *url =
        xformat("%s://%s:%s", r->certificates ? "https" : "http", r->host, r->port);
    curl_easy_setopt(t->remote, CURLOPT_URL, url);
    curl_easy_setopt(t->remote, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(t->remote, CURLOPT_CONNECTTIMEOUT, (long)ROUTE_CONNECT_SECONDS);
    curl_easy_setopt(t->remote, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(t->remote, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(t->remote, CURLOPT_PROXY, "");
    curl_easy_setopt(t->remote, CURLOPT_ERRORBUFFER, t->reason);
    if (r->certificates)
        set_certificates(t->remote, r->certificates);

    if (thread_spawn(carry, t, err))
        return true;
    tunnel_free(t);
    return false;
}
