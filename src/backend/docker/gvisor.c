#include "backend/docker/gvisor.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* gVisor's own processes, what it spends on each of the code's threads, and what the code can take
 * before the guest next looks. */
#define SPARE_MEMORY (96 * MIB)
#define SPARE_MEMORY_PER_PID (512 * KIB)
/* On its ptrace platform, each process takes a host thread for each of gVisor's that has run it. */
enum { SPARE_PIDS = 256, HOST_PIDS_PER_PID = 32 };

enum { EVENT_PATIENCE_MS = 900 };

static void add_argument(cJSON *request, const char *name, uint64_t value)
{
    autofree char *digits = xformat("%" PRIu64, value);
    cJSON_AddItemToArray(json_get(request, "Cmd"), cJSON_CreateString(name));
    cJSON_AddItemToArray(json_get(request, "Cmd"), cJSON_CreateString(digits));
}

/* Root and these capabilities are gVisor's own, and are just what it takes to give them up. */
static void start_as_root(cJSON *request)
{
    static const char *const capabilities[] = {"SETUID", "SETGID", "SETPCAP"};
    char *colon;
    add_argument(request, "--user", strtoull(json_string(request, "User"), &colon, 10));
    add_argument(request, "--group", strtoull(colon + 1, NULL, 10));
    json_set_text(request, "User", "0:0");
    json_set(json_get(request, "HostConfig"), "CapAdd",
             cJSON_CreateStringArray(capabilities, COUNT(capabilities)));
}

static void leave_caps_to_guest(cJSON *request, const resource_limits *limits)
{
    add_argument(request, "--memory", limits->memory);
    add_argument(request, "--pids", limits->pids);

    cJSON *host = json_get(request, "HostConfig");
    uint64_t memory = limits->memory + SPARE_MEMORY + limits->pids * SPARE_MEMORY_PER_PID;
    json_set_number(host, "Memory", (double)memory);
    json_set_number(host, "MemorySwap", (double)memory);
    json_set_number(host, "PidsLimit", (double)(SPARE_PIDS + limits->pids * HOST_PIDS_PER_PID));
}

void gvisor_adapt(cJSON *request, const resource_limits *limits, const engine_traits *traits)
{
    if (!engine_traits_is_gvisor(traits, json_string(json_get(request, "HostConfig"), "Runtime")))
        return;
    start_as_root(request);
    leave_caps_to_guest(request, limits);
}

bool gvisor_vouches(engine *e, const char *id, const cJSON *asked)
{
    scoped(engine_traits) traits = {0};
    error ignored;
    if (!engine_traits_read(&traits, e, &ignored) ||
        !engine_traits_is_gvisor(&traits, json_string(asked, "Runtime")))
        return false;

    owned(cJSON) *container = engine_get(e, &ignored, "/containers/%s/json", id);
    for (const engine_cap *cap = engine_caps; cap->name; cap++) {
        uint64_t recorded = json_count(json_get(container, "HostConfig"), cap->request_key);
        if (!engine_traits_enforce(&traits, cap) || recorded == 0 ||
            recorded != json_count(asked, cap->request_key))
            return false;
    }
    return true;
}

typedef struct {
    progress progress;
    uint64_t deadline;
    bool heard;
} listener;

static void hear(void *context, const cJSON *event)
{
    (void)event;
    ((listener *)context)->heard = true;
}

static bool is_done(progress *p)
{
    const listener *l = (listener *)p;
    return l->heard || clock_ms() >= l->deadline;
}

/* The container has removed itself, but the engine keeps its latest events. An end given as a time
 * would depend on the engine's clock. */
bool gvisor_ran_out_of_memory(engine *e, const char *id)
{
    autofree char *wanted = xformat("{\"container\":[\"%s\"],\"event\":[\"oom\"]}", id);
    autofree char *filter = engine_escape(wanted);
    autofree char *path = xformat("/events?since=1&filters=%s", filter);
    listener l = {.progress.cancelled = is_done, .deadline = clock_ms() + EVENT_PATIENCE_MS};
    engine_request request = {
        .method = "GET", .path = path, .on_message = hear, .context = &l, .waiter = &l.progress};
    error ignored;
    engine_tell(e, &request, &ignored);
    return l.heard;
}
