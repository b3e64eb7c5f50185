/* All that the broker reads in a stranger's code: the lexers behind the risk rules, the masks of
 * the audit log, line ends, Java's class names, and the packages that a script declares. */
#include "fuzz.h"

#include "audit/mask.h"
#include "packages/manager.h"
#include "packages/metadata.h"
#include "profile/java.h"
#include "profile/language.h"
#include "rules/rules.h"

static void observe(void *context, const act *a)
{
    static const char *const checks[] = {"wipe_system",  "wipe_disk",         "recursive_delete",
                                         "sudo",         "chmod_777",         "dd",
                                         "device_write", "download_to_shell", "eval"};
    const bytes *code = context;
    require(a->name);
    require(!a->place || (code && a->place >= code->data && a->place <= code->data + code->size));
    error err;
    for (size_t i = 0; i < COUNT(checks); i++)
        rules_find_check(checks[i], &err)->fires(a);
}

static void check_scans(bytes code, const strlist *lines)
{
    error err;
    for (dialect d = DIALECT_SHELL; d <= DIALECT_JAVASCRIPT; d++)
        require(scan_code(d, code, observe, &code, &err) || err.code == ERROR_TOO_LARGE);
    require(scan_command(lines, observe, NULL, &err) || err.code == ERROR_TOO_LARGE);
}

static void check_mask(bytes code)
{
    enum { SHOWN = 100 };
    static char *variables[] = {"PASSWORD=hunter2", "DEBUG=1", NULL};
    autofree char *shown = mask_and_cut(code, &(strlist){variables, COUNT(variables) - 1}, SHOWN);
    require(text_is_plain(bytes_of(shown)) && strlen(shown) <= 4 * SHOWN);
    require(!strstr(shown, "hunter2"));
}

/* These names go onto a command line, and into a path. */
static void check_java(bytes code)
{
    scoped(java_names) names = java_names_of(code);
    require(*names.file && !strchr(".-", *names.file) && !strpbrk(names.file, "/ \n'\"`;"));
    require(*names.main && !strchr(".-", *names.main) && !strpbrk(names.main, "/ \n'\"`;"));
}

/* No option, URL or path may reach pip or npm. */
static void check_packages(const strlist *specs, const char *language_name)
{
    strlist_each (spec, specs) {
        error err;
        autofree char *name = package_name(package_manager_for(language_name), spec, &err);
        require(!name || (*name && !strchr("-./", *spec) && !strpbrk(spec, ":\\\n#$")));
        require(!name || *spec == '@' || !strchr(spec, '/'));
    }
}

void fuzz(bytes input)
{
    scoped(buffer) source = {0};
    buffer_append(&source, input.data, input.size);
    language_clean_source(&source);
    require(source.size <= input.size);

    scoped(strlist) words = {0};
    autofree char *text = xstrdup(buffer_text(&source));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        strlist_add(&words, line);
    check_scans(input, &words);
    check_mask(input);
    check_java(input);

    error err;
    metadata_dependencies(&words, buffer_text(&source), &err);
    check_packages(&words, "python");
    check_packages(&words, "javascript");
}
