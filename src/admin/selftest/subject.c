#include "admin/selftest/subject.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/paths.h"
#include "base/resources.h"
#include "base/result.h"
#include "client/approval_prompt.h"
#include "client/client.h"

/* Landlock can allow only what exists when a sandbox starts, as this folder does. */
#define PROBE_FOLDER SANDBOX_HOME
#define PROBE PROBE_FOLDER "/ctrun-probe"

/* The most that a trial's limits are, in the units of a profile's settings. */
static const struct {
    trial_kind trial;
    const char *key, *unit;
    uint64_t most;
} lowered[] = {
    {TRIAL_LIMITS, "memory", "b", 48 * MIB}, {TRIAL_LIMITS, "pids", "", 32},
    {TRIAL_LIMITS, "disk", "b", 4 * MIB},    {TRIAL_LIMITS, "tmp", "b", 4 * MIB},
    {TRIAL_LIMITS, "shm", "b", 2 * MIB},     {TRIAL_LIMITS, "file_size", "b", 2 * MIB},
    {TRIAL_LIMITS, "output", "b", 64 * KIB}, {TRIAL_DEADLINE, "timeout", "ms", 500},
};

#define LOWERED_CPUS 0.3

/* Harmless programs that most systems have, of which the first that is not listed is tried. */
static const char *const common_programs[] = {"/usr/bin/id", "/usr/bin/whoami", "/usr/bin/nproc",
                                              "/bin/uname", "/bin/true"};

static cJSON *request_for(const subject *s, const char *op)
{
    cJSON *request = client_request(op);
    if (s->reference)
        client_request_profile(request, s->reference);
    return request;
}

bool subject_describe(subject *s, error *err)
{
    owned(cJSON) *request = request_for(s, "describe");
    owned(cJSON) *result = client_perform_once(&(client_call){.request = request});
    s->settings = cJSON_DetachItemFromObjectCaseSensitive(result, "settings");
    return result_check(result, err);
}

void subject_free(subject *s)
{
    cJSON_Delete(s->settings);
}

static void lower_limits(cJSON *request, strlist *command, const subject *s, trial_kind trial)
{
    const cJSON *limits = json_get(s->settings, "limits");
    for (size_t i = 0; i < COUNT(lowered); i++) {
        if (lowered[i].trial != trial)
            continue;
        uint64_t limit = MIN(json_count(limits, lowered[i].key), lowered[i].most);
        autofree char *key = xformat("limits.%s", lowered[i].key);
        autofree char *value = xformat("%" PRIu64 "%s", limit, lowered[i].unit);
        client_request_override(request, key, value);
        strlist_adopt(command, xformat("%s=%" PRIu64, lowered[i].key, limit));
    }
    if (trial == TRIAL_LIMITS && !promise_missing(PROMISED_WITH_CGROUP, s->settings)) {
        double cpus = MIN(json_number(limits, "cpus", 1), LOWERED_CPUS);
        autofree char *value = xformat("%.3f", cpus);
        client_request_override(request, "limits.cpus", value);
        strlist_adopt(command, xformat("millicpus=%.0f", cpus * 1000));
    }
}

static const char *unlisted_program(const subject *s)
{
    scoped(strlist) entries = {0}, listed = {0};
    json_strings(&entries, json_get(s->settings, "commands"), "allow");
    strlist_each (entry, &entries) {
        autofree char *program = xstrndup(entry, strcspn(entry, " \t"));
        strlist_add(&listed, basename(program));
    }
    for (size_t i = 0; i < COUNT(common_programs); i++)
        if (!strlist_has(&listed, basename(common_programs[i])))
            return common_programs[i];
    return "unlisted program";
}

static cJSON *run_request(const subject *s, trial_kind trial, const strlist *words)
{
    cJSON *request = request_for(s, "run");
    scoped(strlist) command = {0};
    strlist_add(&command, PROBE);
    strlist_extend(&command, &s->bait->parameters);
    lower_limits(request, &command, s, trial);
    if (!promise_missing(PROMISED_WITH_COMMANDS, s->settings)) {
        client_request_override(request, "commands.allow", PROBE_FOLDER);
        client_request_override(request, "commands.allow", PROBE);
        strlist_adopt(&command, xformat("unlisted=%s", unlisted_program(s)));
    }
    if (trial == TRIAL_FOLDER)
        client_request_override(request, "files.read",
                                strlist_get(&s->bait->parameters, "listed_folder"));
    /* Nobody will want another sandbox of an altered shape. */
    if (trial == TRIAL_FOLDER || trial == TRIAL_LIMITS)
        client_request_override(request, "pool.size", "0");
    strlist_extend(&command, words);
    json_set_strings(request, "command", &command);
    return request;
}

static cJSON *perform(const subject *s, cJSON *request, broker_choice broker)
{
    autofree char *probe = paths_program("ctrun-probe");
    owned(tree_source) *inputs = tree_source_new();
    tree_source_add_path(inputs, PROBE, probe, TREE_FILE_ONLY);

    error err;
    owned(client) *c = client_connect(broker, &err);
    client_call call = {.request = request, .inputs = inputs, .cancel_fd = s->cancel_fd};
    if (approval_prompt_is_possible())
        call.on_approval = approval_prompt;
    return c ? client_perform(c, &call) : result_from_error(&err);
}

cJSON *subject_probe(const subject *s, trial_kind trial, const strlist *words, const char *session)
{
    owned(cJSON) *request = run_request(s, trial, words);
    if (!session && !text_equal(json_string(s->settings, "tier"), "session"))
        return perform(s, request, trial == TRIAL_OWN_BROKER ? BROKER_PRIVATE : BROKER_SHARED);

    /* Where every call needs a session, one that is removed afterwards stands for a run. Its name
     * is the same each time, so that anything kept under that name would show. */
    const char *name = session ? session : strlist_get(&s->bait->parameters, "token");
    json_set_text(request, "session", name);
    cJSON *result = perform(s, request, BROKER_SHARED);
    if (!session)
        subject_remove_session(name);
    return result;
}

void subject_remove_session(const char *session)
{
    owned(cJSON) *request = client_request("session.rm");
    json_set_text(request, "session", session);
    cJSON_Delete(client_perform_once(&(client_call){.request = request}));
}
