#include "job/job.h"

#include <math.h>
#include <string.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"
#include "client/copy.h"

/* A reader that fails without a message has met a wrong type. */
typedef bool member_reader(job *j, const cJSON *value, const job_origin *origin, error *err);

static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *value = json_get(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

static bool add_word(job *j, const char *key, const char *word)
{
    cJSON *list = json_get(j->request, key);
    return word && cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(j->request, key),
                                        cJSON_CreateString(word));
}

static bool add_words(job *j, const char *key, const cJSON *words)
{
    if (!cJSON_IsArray(words))
        return false;
    for (const cJSON *word = words->child; word; word = word->next)
        if (!add_word(j, key, cJSON_GetStringValue(word)))
            return false;
    return true;
}

/* Text, or {"base64": ...}. */
static bool decode(buffer *out, const cJSON *content)
{
    const char *encoded = json_string(content, "base64");
    if (cJSON_IsString(content))
        buffer_append_text(out, content->valuestring);
    return cJSON_IsString(content) ||
           (encoded && cJSON_GetArraySize(content) == 1 && base64_decode(out, encoded));
}

/* Text is sent from where it lies in the job. */
static bool set_input(job *j, const cJSON *content)
{
    buffer_truncate(&j->decoded, 0);
    bool valid = cJSON_IsString(content) || decode(&j->decoded, content);
    j->input = cJSON_IsString(content) ? bytes_of(content->valuestring) : buffer_bytes(&j->decoded);
    return valid;
}

static bool is_exact_number(const cJSON *value)
{
    return cJSON_IsNumber(value) && fabs(value->valuedouble) < 0x1p53 &&
           value->valuedouble == trunc(value->valuedouble);
}

#define READER(name)                                                     \
    static bool name(__attribute__((unused)) job *j, const cJSON *value, \
                     __attribute__((unused)) const job_origin *origin,   \
                     __attribute__((unused)) error *err)

READER(read_id)
{
    return cJSON_IsString(value) || is_exact_number(value);
}

READER(read_code)
{
    return cJSON_IsString(value) && decode(&j->code, value);
}

READER(read_file)
{
    if (!cJSON_IsString(value))
        return false;
    if (!origin->trusted)
        return fail(err, ERROR_USAGE, "\"file\" would name a file of the server; send \"code\"");
    json_set(j->request, "file", cJSON_CreateString(basename(value->valuestring)));
    return file_read(&j->code, value->valuestring, WIRE_MOST_CODE, err);
}

READER(read_command)
{
    if (cJSON_IsString(value))
        return add_word(j, "command", "sh") && add_word(j, "command", "-c") &&
               add_word(j, "command", value->valuestring);
    return cJSON_GetArraySize(value) > 0 && add_words(j, "command", value);
}

READER(read_args)
{
    return add_words(j, json_get(j->request, "command") ? "command" : "args", value);
}

READER(read_text)
{
    if (cJSON_IsString(value))
        json_set(j->request, value->string, cJSON_CreateString(value->valuestring));
    return cJSON_IsString(value);
}

READER(read_with)
{
    return add_words(j, "with", value);
}

READER(read_stdin)
{
    return set_input(j, value);
}

READER(read_env)
{
    if (!cJSON_IsObject(value))
        return false;
    for (const cJSON *variable = value->child; variable; variable = variable->next) {
        if (!cJSON_IsString(variable))
            return false;
        if (!*variable->string || strchr(variable->string, '='))
            return fail(err, ERROR_USAGE, "\"%.60s\" cannot be the name of a variable",
                        variable->string);
        autofree char *assignment = xformat("%s=%s", variable->string, variable->valuestring);
        add_word(j, "env", assignment);
    }
    return true;
}

READER(read_timeout)
{
    autofree char *text = cJSON_IsNumber(value) ? xformat("%.3fs", value->valuedouble)
                                                : xstrdup(cJSON_GetStringValue(value));
    uint64_t milliseconds;
    client_request_override(j->request, "limits.timeout", text);
    return text && (parse_duration(&milliseconds, text, err) || fail_context(err, "\"timeout\""));
}

READER(read_memory)
{
    const char *text = cJSON_GetStringValue(value);
    uint64_t size;
    client_request_override(j->request, "limits.memory", text);
    return text && (parse_size(&size, text, err) || fail_context(err, "\"memory\""));
}

static bool add_inline_file(tree_source *source, const cJSON *file, error *err)
{
    const char *name = file->string + (text_starts_with(file->string, "./") ? 2 : 0);
    if (!tree_path_is_clean(name + (*name == '/')))
        return fail(err, ERROR_USAGE, "\"%.200s\" in \"files\" is not a plain path to a file",
                    file->string);
    scoped(buffer) content = {0};
    if (!decode(&content, file))
        return fail(err, ERROR_USAGE, "\"%.200s\" in \"files\" must be text or {\"base64\": ...}",
                    file->string);
    tree_source_add_bytes(source, name, buffer_bytes(&content), ENTRY_USUAL_MODE);
    return true;
}

/* A call uses up its source of files, so each run gets a new one. */
static bool gather_files(job *j, error *err)
{
    tree_source_disown(&j->inputs);
    j->inputs = tree_source_new();
    for (const cJSON *file = j->files->child; file; file = file->next) {
        bool added =
            cJSON_IsObject(j->files)
                ? add_inline_file(j->inputs, file, err)
                : cJSON_IsString(file) && copy_add_argument(j->inputs, file->valuestring, err);
        if (!added)
            return false;
    }
    return true;
}

READER(read_files)
{
    if (cJSON_IsArray(value) && value->child && !origin->trusted)
        return fail(err, ERROR_USAGE,
                    "a list of \"files\" would name files of the server; map each path to its "
                    "content");
    j->files = value;
    return (cJSON_IsObject(value) || cJSON_IsArray(value)) && gather_files(j, err);
}

static bool fail_unknown_key(error *err, const char *key, const char *place, const strlist *known)
{
    fail(err, ERROR_USAGE, "unknown key \"%.60s\" in %s", key, place);
    return fail_suggesting(err, key, known);
}

static bool check_keys(const cJSON *object, const char *place, const strlist *known, error *err)
{
    for (const cJSON *value = object->child; value; value = value->next)
        if (!strlist_has(known, value->string))
            return fail_unknown_key(err, value->string, place, known);
    return true;
}

READER(read_cases)
{
    if (!cJSON_IsArray(value) || !value->child)
        return false;
    scoped(strlist) known = {0};
    strlist_add(&known, "stdin");
    for (const cJSON *one = value->child; one; one = one->next) {
        scoped(buffer) input = {0};
        if (!cJSON_IsObject(one) || !check_keys(one, "a case", &known, err) ||
            (member(one, "stdin") && !decode(&input, member(one, "stdin"))))
            return false;
    }
    j->cases = value;
    return true;
}

/* They are read in this order, which puts a command before its arguments. */
static const struct {
    const char *key;
    member_reader *read;
    const char *type;
} members[] = {
    {"id", read_id, "text, or a whole number of at most 15 digits"},
    {"code", read_code, "text"},
    {"file", read_file, "a path"},
    {"command", read_command, "a list of words, or one line for the shell"},
    {"lang", read_text, "the name of a language"},
    {"args", read_args, "a list of strings"},
    {"cwd", read_text, "a path"},
    {"with", read_with, "a list of packages"},
    {"stdin", read_stdin, "text or {\"base64\": ...}"},
    {"env", read_env, "an object whose values are strings"},
    {"files", read_files, "an object from paths to their content"},
    {"timeout", read_timeout, "a number of seconds, or text such as \"500ms\""},
    {"memory", read_memory, "text with a unit, such as \"256m\""},
    {"cases", read_cases, "a list of one or more {\"stdin\": TEXT}"},
};

static bool check_shape(const cJSON *object, const job_origin *origin, error *err)
{
    if (!cJSON_IsObject(object))
        return fail(err, ERROR_USAGE, "a job is an object, such as {\"code\": \"print(1)\"}");

    scoped(strlist) known = {0};
    for (size_t i = 0; i < COUNT(members); i++)
        strlist_add(&known, members[i].key);
    for (const char *const *key = origin->own_keys; key && *key; key++)
        strlist_add(&known, *key);
    if (!check_keys(object, "a job", &known, err))
        return false;

    if (!!member(object, "code") + !!member(object, "file") + !!member(object, "command") != 1)
        return fail(err, ERROR_USAGE, "a job needs exactly one of \"code\"%s and \"command\"",
                    origin->trusted ? ", \"file\"" : "");
    if (member(object, "args") && json_string(object, "command"))
        return fail(err, ERROR_USAGE, "a \"command\" on one line takes no \"args\"; write a list");
    return !member(object, "stdin") || !member(object, "cases") ||
           fail(err, ERROR_USAGE, "a job with \"cases\" gives \"stdin\" in each of them");
}

bool job_read(job *out, const cJSON *object, const job_origin *origin, error *err)
{
    *out = (job){.request =
                     origin->base ? cJSON_Duplicate(origin->base, true) : client_request("run")};
    if (!origin->trusted)
        json_set_bool(out->request, "untrusted", true);
    if (!check_shape(object, origin, err))
        return false;

    for (size_t i = 0; i < COUNT(members); i++) {
        const cJSON *value = member(object, members[i].key);
        *err->message = '\0';
        if (value && !members[i].read(out, value, origin, err))
            return !*err->message &&
                   fail(err, ERROR_USAGE, "\"%s\" must be %s", members[i].key, members[i].type);
    }
    out->holds = json_is_true(out->request, "hold");
    return true;
}

void job_free(job *j)
{
    cJSON_Delete(j->request);
    buffer_free(&j->code);
    buffer_free(&j->decoded);
    tree_source_disown(&j->inputs);
    *j = (job){0};
}

size_t job_run_count(const job *j)
{
    return j->cases ? (size_t)cJSON_GetArraySize(j->cases) : 1;
}

bool job_prepare(client_call *call, job *j, error *err)
{
    bool is_first = !j->current;
    if (j->cases) {
        j->current = is_first ? j->cases->child : j->current->next;
        set_input(j, member(j->current, "stdin"));
        json_set_bool(j->request, "hold", j->holds || j->current->next);
        json_set_bool(j->request, "keep_build", j->current->next != NULL);
    }
    if (j->files && !is_first && !gather_files(j, err))
        return false;

    call->request = j->request;
    call->code = buffer_bytes(&j->code);
    call->inputs = j->inputs;
    call->stdin_data = j->input;
    return true;
}

cJSON *job_id(const cJSON *object)
{
    const cJSON *id = json_get(object, "id");
    autofree char *text = is_exact_number(id)  ? xformat("%.0f", id->valuedouble)
                          : cJSON_IsString(id) ? text_make_plain(bytes_of(id->valuestring))
                                               : NULL;
    return !text                ? cJSON_CreateNull()
           : cJSON_IsString(id) ? cJSON_CreateString(text)
                                : cJSON_CreateRaw(text);
}
