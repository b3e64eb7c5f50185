/* ctrun-egress forks a worker for each connection that the broker hands over on stdin. Loading
 * libcurl and OpenSSL once, here, makes a connection cost a fork instead. This process itself
 * reads neither a sandbox's bytes nor its keys, so no worker inherits another's. */
#include <curl/curl.h>
#include <signal.h>
#include <unistd.h>

#include "base/sockets.h"
#include "egress/handover.h"
#include "egress/proxy/confine.h"
#include "egress/proxy/serve.h"

static void work(const int fds[HANDOVER_COUNT], const buffer *filter, pid_t server)
{
    close(STDIN_FILENO);
    proxy p = {.stream = fds[HANDOVER_STREAM], .denials = fds[HANDOVER_DENIALS]};
    error err;
    if (confine_lifetime(server, p.denials, &err) && proxy_load(&p, fds[HANDOVER_RULES], &err) &&
        confine_worker(filter, &p, &err))
        serve(&p);
    else
        proxy_reject(&p, HTTP_INTERNAL_ERROR, "%s", err.message);
    proxy_finish(&p);
}

int main(void)
{
    signal(SIGCHLD, SIG_IGN); /* the kernel reaps the workers */
    signal(SIGPIPE, SIG_IGN);

    error err;
    scoped(buffer) filter = {0};
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return EXIT_CTRUN_ERROR;
    if (!confine_prepare(&filter, &err))
        return error_report(&err);

    pid_t server = getpid();
    for (int fds[HANDOVER_COUNT]; socket_receive_fds(fds, COUNT(fds), STDIN_FILENO);) {
        pid_t worker = fork();
        if (worker == 0) {
            work(fds, &filter, server);
            _exit(EXIT_SUCCESS);
        }
        if (worker < 0)
            proxy_reject(&(proxy){.stream = fds[HANDOVER_STREAM]}, HTTP_UNAVAILABLE,
                         "the host has no room for another connection; try again");
        for (size_t i = 0; i < COUNT(fds); i++)
            close(fds[i]);
    }
    return EXIT_SUCCESS;
}
