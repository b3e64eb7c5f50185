#include "backend/kubernetes/startup.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

enum {
    /* Time for a pull, or for an autoscaler to add a node. */
    STARTUP_PATIENCE_MS = 300000,
    SILENCE_MS = 10000,
};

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

static startup judge_line(const char *line, size_t size, error *err)
{
    if (text_starts_with(line, "DELETED")) {
        fail(err, ERROR_ENGINE, "it was deleted as it started");
        return STARTUP_FAILED;
    }
    const char *json = memchr(line, '{', size);
    owned(cJSON) *status = json ? cJSON_ParseWithLength(json, size - (size_t)(json - line)) : NULL;
    return judge(status, err);
}

static startup judge_news(kubectl *watch, buffer *news, error *err)
{
    error interruption;
    if (!kubectl_read(watch, news, NO_DEADLINE, &interruption)) {
        fail(err, interruption.code, "the API server stopped reporting on it. %s",
             interruption.message);
        return STARTUP_FAILED;
    }
    startup verdict = STARTUP_PENDING;
    for (const char *end;
         verdict == STARTUP_PENDING && (end = memchr(news->data, '\n', news->size));) {
        size_t size = (size_t)(end - news->data);
        verdict = judge_line(news->data, size, err);
        buffer_consume(news, size + 1);
    }
    return verdict;
}

/* That a node cannot set a pod up shows only in its events, which a role need not allow. */
static startup judge_silence(const kubectl_target *at, const char *pod, error *err)
{
    autofree char *selector =
        xformat("--field-selector=involvedObject.name=%s,reason=FailedCreatePodSandBox", pod);
    scoped(buffer) text = {0};
    error ignored;
    if (!kubectl_run(&text, at,
                     WORDS("get", "events", selector, "--output=jsonpath={.items[0].message}"),
                     (bytes){0}, SILENCE_MS, &ignored))
        return STARTUP_PENDING;

    const char *cause = buffer_text(&text);
    if (strstr(cause, "no runtime for")) {
        fail(err, ERROR_CONFINEMENT, "the node lacks the handler: %.500s", cause);
        return STARTUP_FAILED;
    }
    fail(err, ERROR_OVERLOADED, "it is still pending: %.500s", cause);
    return STARTUP_PENDING;
}

bool startup_await(const kubectl_target *at, const char *pod, int stop_signal, error *err)
{
    uint64_t deadline = clock_ms() + STARTUP_PATIENCE_MS;
    scoped(kubectl) watch = KUBECTL_NONE;
    if (!kubectl_start(&watch, at,
                       WORDS("get", "pod", pod, "--watch", "--output-watch-events",
                             "--output=jsonpath={.type} {.object.status}{\"\\n\"}"),
                       err))
        return false;

    scoped(buffer) news = {0};
    startup verdict = STARTUP_PENDING;
    fail(err, ERROR_OVERLOADED, "it is still pending");
    while (verdict == STARTUP_PENDING && clock_ms() < deadline) {
        struct pollfd watched[] = {{watch.fd, POLLIN, 0}, {stop_signal, POLLIN, 0}};
        poll(watched, COUNT(watched), SILENCE_MS);
        if (watched[1].revents)
            return fail(err, ERROR_CANCELLED, "the broker was stopped");
        verdict = watched[0].revents ? judge_news(&watch, &news, err) : judge_silence(at, pod, err);
    }
    return verdict == STARTUP_RUNNING;
}
