#include "backend/kubernetes/startup.h"

#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

/* Time for a pull, or for an autoscaler to add a node. */
enum { STARTUP_PATIENCE_MS = 300000 };

typedef enum { STARTUP_PENDING, STARTUP_RUNNING, STARTUP_FAILED } startup;

static const char *text_or_empty(const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);
    return text ? text : "";
}

static bool check_container(const cJSON *container, bool must_last, error *err)
{
    const cJSON *waiting = json_get(json_get(container, "state"), "waiting"),
                *ended = json_get(json_get(container, "state"), "terminated");
    const char *reason = text_or_empty(waiting, "reason");
    if (text_equal(reason, "ErrImageNeverPull"))
        return fail(err, ERROR_IMAGE,
                    "the node has no image %s; push ctrun's images to a registry, and name it as "
                    "`registry` in config.yaml",
                    text_or_empty(container, "image"));
    if (strstr(reason, "Image"))
        return fail(err, ERROR_IMAGE, "the node cannot pull %s: %s",
                    text_or_empty(container, "image"), text_or_empty(waiting, "message"));
    if (strstr(reason, "Error"))
        return fail(err, ERROR_ENGINE, "%s", text_or_empty(waiting, "message"));
    if (!must_last && json_number(ended, "exitCode", 0) == EXIT_CTRUN_ERROR)
        return fail(err, ERROR_CONFINEMENT, "%s", text_or_empty(ended, "message"));
    if (ended && (must_last || json_number(ended, "exitCode", 0) != 0))
        return fail(err, ERROR_ENGINE, "its container \"%s\" ended (%s) %s",
                    text_or_empty(container, "name"), text_or_empty(ended, "reason"),
                    text_or_empty(ended, "message"));
    return true;
}

/* While it is pending, `err` holds what it waits for. */
static startup judge(const cJSON *status, error *err)
{
    const cJSON *first = json_get(status, "initContainerStatuses"),
                *others = json_get(status, "containerStatuses"),
                *conditions = json_get(status, "conditions"), *item;
    cJSON_ArrayForEach (item, first)
        if (!check_container(item, false, err))
            return STARTUP_FAILED;
    cJSON_ArrayForEach (item, others)
        if (!check_container(item, true, err))
            return STARTUP_FAILED;

    const char *phase = json_string(status, "phase");
    if (text_equal(phase, "Running"))
        return STARTUP_RUNNING;
    if (!text_equal(phase, "Pending")) {
        fail(err, ERROR_ENGINE, "it ended at once: %s", text_or_empty(status, "message"));
        return STARTUP_FAILED;
    }
    cJSON_ArrayForEach (item, conditions)
        if (json_string(item, "message"))
            fail(err, ERROR_OVERLOADED, "it is still pending: %s", json_string(item, "message"));
    return STARTUP_PENDING;
}

static startup judge_event(const char *line, size_t size, error *err)
{
    if (text_starts_with(line, "DELETED")) {
        fail(err, ERROR_ENGINE, "it was deleted as it started");
        return STARTUP_FAILED;
    }
    const char *json = memchr(line, '{', size);
    owned(cJSON) *status = json ? cJSON_ParseWithLength(json, size - (size_t)(json - line)) : NULL;
    return judge(status, err);
}

bool startup_await(const kubectl_target *at, const char *pod, error *err)
{
    uint64_t deadline = clock_ms() + STARTUP_PATIENCE_MS;
    scoped(kubectl) watch = KUBECTL_NONE;
    if (!kubectl_start(&watch, at,
                       WORDS("get", "pod", pod, "--watch", "--output-watch-events",
                             "--output=jsonpath={.type} {.object.status}{\"\\n\"}"),
                       err))
        return false;

    scoped(buffer) events = {0};
    error interruption;
    fail(err, ERROR_OVERLOADED, "it is still pending");
    while (kubectl_read(&watch, &events, deadline, &interruption)) {
        for (const char *end; (end = memchr(events.data, '\n', events.size));) {
            size_t size = (size_t)(end - events.data);
            startup verdict = judge_event(events.data, size, err);
            if (verdict != STARTUP_PENDING)
                return verdict == STARTUP_RUNNING;
            buffer_consume(&events, size + 1);
        }
    }
    return clock_ms() < deadline &&
           fail(err, interruption.code, "the API server stopped reporting on it. %s",
                interruption.message);
}
