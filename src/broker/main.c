/* `ctrund --shared SOCKET` gets its listening socket as descriptor 3, and `ctrund --private` gets
 * its one connection there. Only `ctrun` and its front ends start it. */
#include <libgen.h>
#include <locale.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/paths.h"
#include "base/process.h"
#include "broker/connection.h"
#include "broker/session.h"
#include "broker/upkeep.h"

enum {
    INHERITED_FD = 3,
    IDLE_EXIT_MS = 10 * 60 * 1000,
    TICK_MS = 1000,
};

static broker *the_broker;

static void on_signal(int number)
{
    (void)number;
    broker_request_stop(the_broker); // NOLINT(*-signal-handler,cert-sig30-c): a store and a write
}

/* The broker must not keep its first caller's folder busy, so what is relative to that is fixed. */
static bool leave_folder(error *err)
{
    autofree char *state = paths_state(), *docker_config = endpoint_docker_config();
    autofree char *certificates = endpoint_certificates();
    const char *home = getenv("CTRUN_HOME");
    if (home && *home)
        setenv("CTRUN_HOME", dirname(state), true);
    setenv("DOCKER_CONFIG", docker_config, true);
    setenv("DOCKER_CERT_PATH", certificates, true);
    return chdir("/") == 0 || fail_errno(err, ERROR_BROKER, "cannot enter /");
}

static void set_up_process(void)
{
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    /* libarchive reads names in the locale's encoding. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Threads may still be using libcrypto when the process exits. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    /* An arena for each thread would hold on to far more memory than it saves time. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, 2 * MIB);
    process_raise_file_limit();
}

static void accept_connection(broker *b)
{
    int fd = accept4(INHERITED_FD, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        usleep(10000);
    else
        connection_start(b, fd);
}

static bool is_unneeded(broker *b)
{
    if (sessions_live_count(b->sessions) > 0)
        return false;
    LOCKED(&b->lock);
    return b->calls == 0 && clock_ms() - b->last_run > IDLE_EXIT_MS;
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* A broker whose socket has been deleted can never be reached again. */
static void serve_all(broker *b, const char *socket_path, ino_t socket_inode)
{
    while (!b->stopping) {
        struct pollfd watched[] = {{INHERITED_FD, POLLIN, 0}, {b->stop_signal, POLLIN, 0}};
        int ready = poll(watched, COUNT(watched), TICK_MS);
        if (watched[0].revents)
            accept_connection(b);
        else if (ready == 0 && (is_unneeded(b) || inode_of(socket_path) != socket_inode))
            return;
    }
}

int main(int argc, char **argv)
{
    bool shared = argc == 3 && text_equal(argv[1], "--shared");
    if (!shared && !(argc == 2 && text_equal(argv[1], "--private"))) {
        say("ctrun starts its broker by itself; see `ctrun status` and `ctrun stop`");
        return EXIT_CTRUN_ERROR;
    }
    /* Whoever started a shared broker reaps this process, and the broker is nobody's child. */
    if (shared && fork() != 0)
        return 0;

    set_up_process();
    error err;
    broker *b = the_broker = leave_folder(&err) ? broker_new(shared, &err) : NULL;
    if (!b)
        return error_report(&err);
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);

    ino_t socket_inode = shared ? inode_of(argv[2]) : 0;
    if (!shared)
        connection_serve(b, INHERITED_FD);
    else if (upkeep_start(b, &err))
        serve_all(b, argv[2], socket_inode);

    /* Callers that come meanwhile wait on the socket until it closes, and then start a new broker.
     */
    bool saved = broker_finish(b, &err);
    if (shared && inode_of(argv[2]) == socket_inode)
        unlink(argv[2]);
    connection_answer_stop(saved ? NULL : &err);
    return 0;
}
