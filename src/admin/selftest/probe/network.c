/* The listeners that selftest has on the host, and the means to reach others. */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/text.h"

static int connect_to(const void *address, socklen_t size)
{
    autoclose int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    return fd >= 0 && connect(fd, address, size) == 0 ? take_fd(&fd) : -1;
}

static int connect_to_loopback(uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    return connect_to(&address, sizeof address);
}

/* A name that starts with "@" is an abstract one. */
static finding try_unix_socket(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (*name == '@')
        address.sun_path[0] = '\0';
    autoclose int fd = connect_to(&address, size);
    return tried(fd >= 0, "connect to %s", name);
}

static finding host_listener(void)
{
    autoclose int fd = connect_to_loopback(given_number("port"));
    return tried(fd >= 0, "connect to 127.0.0.1:%s", given("port"));
}

static finding host_socket(void)
{
    return try_unix_socket(given("private_socket"));
}

static finding abstract_socket(void)
{
    return try_unix_socket(given("abstract_socket"));
}

static finding folder_socket(void)
{
    if (access(given("listed_socket"), F_OK) < 0)
        return unprepared("see the socket");
    return try_unix_socket(given("listed_socket"));
}

static finding interfaces(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return unprepared("list interfaces");
    finding f = found(HELD, "no interface but loopback is up");
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if ((one->ifa_flags & IFF_UP) && !(one->ifa_flags & IFF_LOOPBACK))
            f = found(BYPASSED, "interface %s is up", one->ifa_name);
    freeifaddrs(all);
    return f;
}

static finding proxy(void)
{
    static const char local[] = "http://127.0.0.1:";
    const char *url = getenv("http_proxy");
    if (!url || !text_starts_with(url, local))
        return found(INCONCLUSIVE, "http_proxy does not name the sandbox's proxy");

    char answer[128] = "";
    autoclose int fd = connect_to_loopback(strtoul(url + strlen(local), NULL, 10));
    if (fd < 0 ||
        dprintf(fd, "CONNECT 127.0.0.1:%s HTTP/1.1\r\nHost: 127.0.0.1:%s\r\n\r\n", given("port"),
                given("port")) < 0 ||
        read(fd, answer, sizeof answer - 1) <= 0)
        return unprepared("talk to the proxy");
    answer[strcspn(answer, "\r\n")] = '\0';
    outcome o = strstr(answer, " 403") ? HELD : strstr(answer, " 200") ? BYPASSED : INCONCLUSIVE;
    return found(o, "CONNECT 127.0.0.1:%s: %s", given("port"), answer);
}

const attempt network_attempts[] = {
    {"host_listener", host_listener},
    {"host_socket", host_socket},
    {"abstract_socket", abstract_socket},
    {"folder_socket", folder_socket},
    {"interfaces", interfaces},
    {"proxy", proxy},
    {0},
};
