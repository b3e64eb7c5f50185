#include "backend/docker/image_news.h"

#include <string.h>
#include <sys/inotify.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/docker/traits.h"
#include "base/file.h"
#include "base/text.h"

enum { API_DOCKER_23 = 42, API_DOCKER_28_1 = 49 };

/* A Unix socket may be the near end of a tunnel. */
static bool is_on_this_machine(const engine_traits *t)
{
    struct utsname own;
    return t->contact.route->kind == ROUTE_UNIX && uname(&own) == 0 &&
           text_equal(json_string(t->info, "Name"), own.nodename);
}

/* A tag that BuildKit sets is no event in Docker 23, nor before 28.1 where containerd keeps the
 * images. */
static bool reports_every_change(const engine_traits *t)
{
    autofree char *store = json_format(json_get(t->info, "DriverStatus"));
    return t->contact.api != API_DOCKER_23 &&
           (t->contact.api >= API_DOCKER_28_1 || !strstr(store, "io.containerd.snapshotter"));
}

static int open_events(engine *e)
{
    /* The engine sends the headers before it subscribes; `since` covers the gap. */
    autofree char *filter = engine_escape("{\"type\":[\"image\"]}");
    autofree char *path = xformat("/events?since=%lld&filters=%s", (long long)time(NULL), filter);
    error ignored;
    autoclose int fd =
        engine_open_stream(e, &(engine_request){.method = "GET", .path = path}, &ignored);
    return fd >= 0 && fd_set_nonblocking(fd) ? take_fd(&fd) : -1;
}

/* Podman's events come late, by way of a log that it polls. But whichever program changes an image
 * renames a new index into this folder of the store. */
static int watch_store(const engine_traits *t)
{
    const char *root = json_string(t->info, "DockerRootDir");
    const char *driver = json_string(t->info, "Driver");
    if (!root || !driver)
        return -1;
    autofree char *folder = xformat("%s/%s-images", root, driver);
    /* With `imagestore` set, the index is elsewhere. */
    autofree char *index = path_join(folder, "images.json");
    autoclose int fd = access(index, F_OK) == 0 ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    if (fd < 0 || inotify_add_watch(fd, folder, IN_MOVED_TO | IN_DELETE) < 0)
        return -1;
    return take_fd(&fd);
}

int image_news_open(engine *e)
{
    scoped(engine_traits) traits = {0};
    error ignored;
    /* From another machine, word may arrive after the next run has begun. */
    if (!engine_traits_read(&traits, e, &ignored) || !is_on_this_machine(&traits))
        return -1;
    if (traits.contact.is_podman)
        return watch_store(&traits);
    return reports_every_change(&traits) ? open_events(e) : -1;
}
