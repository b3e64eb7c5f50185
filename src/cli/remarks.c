#include "cli/remarks.h"

#include <libgen.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/result.h"
#include "base/text.h"

static void remark(cJSON *result, char *line)
{
    result_add_notice(result, line);
    free(line);
}

/* "a, b and 3 more" */
static char *name_some(const strlist *names, size_t total, size_t most)
{
    size_t shown = MIN(names->count, most);
    autofree char *first = strlist_join(&(strlist){names->items, shown}, ", ");
    return total > shown ? xformat("%s and %zu more", first, total - shown) : take(first);
}

void remark_on_outputs(cJSON *result, const tree_sink *outputs)
{
    const struct {
        const char *key, *words;
        const strlist *names;
        size_t most;
    } lists[] = {
        {"overwritten", "overwrote", tree_sink_overwritten(outputs), 50},
        {"not_copied", "did not copy", tree_sink_refused(outputs), 3},
    };
    for (size_t i = 0; i < COUNT(lists); i++) {
        const strlist *names = lists[i].names;
        if (names->count == 0)
            continue;
        scoped(strlist) plain = {0};
        strlist_each (name, names)
            strlist_adopt(&plain, text_make_plain(bytes_of(name)));
        json_set_strings(result, lists[i].key, &plain);
        autofree char *some = name_some(names, names->count, lists[i].most);
        remark(result, xformat("%s %s", lists[i].words, some));
    }
}

void remark_on_discarded_files(cJSON *result)
{
    scoped(strlist) names = {0};
    const cJSON *file;
    cJSON_ArrayForEach (file, json_get(result, "files"))
        strlist_add(&names, json_string(file, "path"));
    if (names.count == 0)
        return;
    autofree char *some = name_some(&names, MAX(json_count(result, "files_total"), names.count), 3);
    remark(result, xformat("discarded %s; keep files with -o DIR", some));
}

static bool complains_of_absence(const char *line)
{
    static const char *const complaints[] = {
        "No such file", "No module named", "Cannot find module", "ENOENT", "cannot load such file"};
    for (size_t i = 0; i < COUNT(complaints); i++)
        if (strcasestr(line, complaints[i]))
            return true;
    return false;
}

static bool exists_in(const char *folder, const char *name)
{
    static const char *const endings[] = {"", ".py", ".js", ".rb"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        autofree char *path = xformat("%s/%s%s", folder, name, endings[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* The missing name is one of the line's words; the script's own is often another. */
static const char *find_neighbour(char *line, const char *folder, const char *script_name)
{
    const char *separators = strpbrk(line, "'\"") ? "'\"" : ": ";
    for (char *word; (word = strtok_r(line, separators, &line));) {
        const char *relative = path_beneath(word, SANDBOX_WORK);
        const char *name = relative ? relative : text_starts_with(word, "./") ? word + 2 : word;
        if (tree_path_is_clean(name) && !text_equal(name, script_name) &&
            (exists_in(folder, name) || exists_in(".", name)))
            return name;
    }
    return NULL;
}

void remark_on_missing_files(cJSON *result, bytes last_stderr, const char *script)
{
    const char *status = json_string(result, "status");
    if (!text_equal(status, "exit") && !text_equal(status, "compile_error"))
        return;
    autofree char *text = text_make_plain(last_stderr);
    autofree char *for_folder = xstrdup(script ? script : "."), *for_name = xstrdup(for_folder);
    const char *folder = dirname(for_folder), *script_name = basename(for_name);

    char *rest = text;
    for (char *line; (line = strtok_r(rest, "\n", &rest));) {
        const char *name =
            complains_of_absence(line) ? find_neighbour(line, folder, script_name) : NULL;
        if (name) {
            remark(result,
                   xformat("%s is on the host but not in the sandbox; copy the current folder "
                           "in with --here, or single files with -f",
                           name));
            return;
        }
    }
}

int remarks_conclude(const cJSON *result, bool as_json)
{
    fflush(stdout);
    error err;
    if (as_json) {
        if (json_write_line(STDOUT_FILENO, result))
            return result_exit_code(result);
        fail_errno(&err, ERROR_IO, "cannot write the result");
        return error_report(&err);
    }

    const cJSON *notice;
    cJSON_ArrayForEach (notice, json_get(result, "notices"))
        say("%s", cJSON_GetStringValue(notice));
    if (!result_check(result, &err))
        say("%s", err.message);
    return result_exit_code(result);
}
