/* JSON Lines: each line as an untrusted caller's job, and as a skill's input under the schema that
 * the first part holds. */
#include "fuzz.h"

#include "base/lines.h"
#include "job/job.h"
#include "skill/json_schema.h"
#include "skill/verbatim.h"

static void check_files(tree_source *source)
{
    error err;
    scoped(buffer) frames = {0};
    while (!tree_source_done(source))
        require(tree_source_next(source, &frames, 1, &err));
    while (frames.size > 0) {
        frame f;
        tree_entry entry;
        require(frame_take(&f, &frames, FROM_CLIENT, &err) == FRAME_TAKEN);
        if (f.type == FRAME_ENTRY)
            require(tree_entry_read(&entry, f.payload, &err) &&
                    tree_path_is_clean(entry.path + (*entry.path == '/')));
    }
}

static void check_request(const cJSON *request)
{
    require(json_is_true(request, "untrusted"));
    require(!json_get(request, "grants") && !json_get(request, "profile"));
    scoped(strlist) overrides = {0};
    require(json_strings(&overrides, request, "overrides"));
    strlist_each (override, &overrides)
        require(text_starts_with(override, "limits."));
}

static void check_job(bytes text)
{
    error err;
    owned(cJSON) *object = json_parse_input(text, JSON_MOST_VALUES, &err);
    owned(cJSON) *id = job_id(object);
    require(fuzz_is_printable(id));
    scoped(job) j = {0};
    if (!object || !job_read(&j, object, &(job_origin){0}, &err)) {
        require(*err.message);
        return;
    }
    for (size_t left = job_run_count(&j); left > 0; left--) {
        client_call call = {0};
        require(job_prepare(&call, &j, &err));
        check_request(call.request);
        if (call.inputs)
            check_files(call.inputs);
    }
}

static void check_skill_input(bytes text, const cJSON *rules)
{
    error err;
    owned(cJSON) *value = verbatim_parse(text, &err);
    if (!value)
        return;
    autofree char *printed = json_format(value);
    owned(cJSON) *again = verbatim_parse(bytes_of(printed), &err);
    require(again && fuzz_is_same(value, again));
    require(!rules || json_schema_validate(rules, value, "input", &err) || *err.message);
}

void fuzz(bytes input)
{
    error err;
    bytes rest = input;
    owned(cJSON) *rules = verbatim_parse(fuzz_part(&rest), &err);
    bool is_schema = rules && json_schema_check(rules, &err);

    autoclose int fd = fuzz_open(is_schema ? rest : input);
    scoped(line_reader) reader = {.fd = fd, .stop_fd = -1, .name = "input", .longest = 2 * KIB};
    for (uint64_t last = 0;;) {
        scoped(line) l = {0};
        if (line_next(&l, &reader, &err) != LINE_TAKEN)
            return;
        require(l.number > last && l.text.size <= reader.longest);
        last = l.number;
        check_job(buffer_bytes(&l.text));
        check_skill_input(buffer_bytes(&l.text), is_schema ? rules : NULL);
    }
}
