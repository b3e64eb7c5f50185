/* The built-in checks. Each looks at one act. */
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "rules/rules.h"
#include "rules/words.h"

static bool runs(const act *a, const char *programs)
{
    return (a->kind == ACT_COMMAND || a->kind == ACT_CALL) && word_among(a->name, programs);
}

static bool has_argument(const act *a, bool (*test)(const char *word))
{
    words_each(word, a->arguments) if (test(word)) return true;
    return false;
}

/* An absolute path without its ".", ".." and spare slashes; the root is "". Else it gives NULL. */
static char *tidy_path(const char *path)
{
    if (*path != '/')
        return NULL;
    buffer tidy = {0};
    while (*(path += strspn(path, "/"))) {
        bytes part = {path, strcspn(path, "/")};
        if (bytes_among(part, "..")) {
            const char *slash = memrchr(buffer_text(&tidy), '/', tidy.size);
            buffer_truncate(&tidy, slash ? (size_t)(slash - tidy.data) : 0);
        } else if (!bytes_among(part, ".")) {
            buffer_append(&tidy, part.data - 1, part.size + 1);
        }
        path += part.size;
    }
    return buffer_take_text(&tidy);
}

/* The root, one of the system's folders, or everything in one of those. */
static bool is_system_folder(const char *word)
{
    autofree char *path = tidy_path(word);
    if (path && text_ends_with(path, "/*"))
        path[strlen(path) - 2] = '\0';
    return path && (!*path || word_among(path, "/bin /boot /dev /etc /home /lib /lib64 /root /sbin "
                                               "/usr /var"));
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

static bool is_device(const char *word)
{
    static const char *const harmless[] = {"/dev/fd/",  "/dev/pts/", "/dev/shm/",
                                           "/dev/tcp/", "/dev/udp/", NULL};
    autofree char *path = tidy_path(word);
    return path && text_starts_with(path, "/dev/") && !starts_with_any(path, harmless) &&
           !word_among(path + strlen("/dev/"), "null zero full stdin stdout stderr tty shm");
}

static bool is_disk(const char *word)
{
    static const char *const disks[] = {"/dev/sd",   "/dev/hd",      "/dev/vd", "/dev/xvd",
                                        "/dev/nvme", "/dev/mmcblk",  "/dev/md", "/dev/dm-",
                                        "/dev/disk", "/dev/mapper/", NULL};
    autofree char *path = tidy_path(word);
    return path && starts_with_any(path, disks);
}

static bool is_recursive_flag(const char *word)
{
    if (text_starts_with(word, "--"))
        return word[2] && text_starts_with("--recursive", word);
    return *word == '-' && strpbrk(word, "rR");
}

static bool removes_recursively(const act *a)
{
    if (!runs(a, "rm"))
        return false;
    words_each(word, a->arguments)
    {
        if (text_equal(word, "--"))
            return false;
        if (is_recursive_flag(word))
            return true;
    }
    return false;
}

static bool is_delete_flag(const char *word)
{
    return text_equal(word, "-delete");
}

static bool deletes_recursively(const act *a)
{
    return removes_recursively(a) || (runs(a, "find") && has_argument(a, is_delete_flag));
}

static bool wipes_system(const act *a)
{
    if (!runs(a, "find"))
        return removes_recursively(a) && has_argument(a, is_system_folder);
    /* Any test before -delete narrows it, and `find / -name '*.pyc' -delete` is ordinary. */
    bytes words = a->arguments;
    const char *start = words_pop(&words);
    return text_equal(words_first(words), "-delete") && is_system_folder(start);
}

/* Whether the act writes to a file that passes `test`. */
static bool writes_to(const act *a, bool (*test)(const char *word))
{
    if (a->kind == ACT_WRITE)
        return test(a->name);
    if (runs(a, "tee shred wipefs blkdiscard mkfs mke2fs mkswap") ||
        (a->kind == ACT_COMMAND && text_starts_with(a->name, "mkfs.")))
        return has_argument(a, test);

    bool is_dd = runs(a, "dd");
    if (!is_dd && !runs(a, "cp mv"))
        return false;
    const char *target = "";
    words_each(word, a->arguments) if (is_dd ? text_starts_with(word, "of=") : *word != '-')
        target = is_dd ? word + strlen("of=") : word;
    return test(target);
}

static bool wipes_disk(const act *a)
{
    return writes_to(a, is_disk);
}

static bool writes_device(const act *a)
{
    return writes_to(a, is_device);
}

/* 777 or 0o777, or a symbolic mode that gives others all three rights. */
static bool is_open_mode(const char *word)
{
    const char *digits = text_starts_with(word, "0o") ? word + 2 : word;
    if (digits[strspn(digits, "01234567")] == '\0')
        return text_ends_with(digits, "777");

    for (const char *clause = word; *clause; clause += *clause == ',') {
        size_t who = strspn(clause, "ugoa"), size = strcspn(clause, ",");
        bool for_others = memchr(clause, 'a', who) || memchr(clause, 'o', who);
        bool grants = clause[who] == '+' || clause[who] == '=';
        if (for_others && grants && memchr(clause, 'r', size) && memchr(clause, 'w', size) &&
            (memchr(clause, 'x', size) || memchr(clause, 'X', size)))
            return true;
        clause += size;
    }
    return false;
}

static bool opens_to_all(const act *a)
{
    if (!runs(a, "chmod"))
        return false;
    /* The program takes the mode first, and the functions take it second. */
    bytes words = a->arguments;
    if (a->kind == ACT_CALL)
        words_pop(&words);
    words_each(word, words) if (*word != '-') return is_open_mode(word);
    return false;
}

static bool changes_user(const act *a)
{
    return runs(a, "sudo doas su pkexec runuser");
}

static bool runs_dd(const act *a)
{
    return runs(a, "dd");
}

static bool runs_download(const act *a)
{
    return a->kind == ACT_RUN_DOWNLOAD;
}

static bool evaluates(const act *a)
{
    return runs(a, "eval");
}

static const rules_check checks[] = {
    {"wipe_system", wipes_system, "deletes the root or a system folder"},
    {"wipe_disk", wipes_disk, "formats or overwrites a disk"},
    {"recursive_delete", deletes_recursively, "deletes recursively"},
    {"sudo", changes_user, "runs a command as another user"},
    {"chmod_777", opens_to_all, "gives everyone every right to a file"},
    {"dd", runs_dd, "copies raw blocks with dd"},
    {"device_write", writes_device, "writes to a device"},
    {"download_to_shell", runs_download, "runs what it downloads"},
    {"eval", evaluates, "evaluates text as code"},
};

const rules_check *rules_find_check(const char *name, error *err)
{
    for (size_t i = 0; i < COUNT(checks); i++)
        if (text_equal(checks[i].name, name))
            return &checks[i];

    scoped(strlist) names = {0};
    for (size_t i = 0; i < COUNT(checks); i++)
        strlist_add(&names, checks[i].name);
    fail(err, ERROR_PROFILE, "unknown check \"%s\"", name);
    fail_suggesting(err, name, &names);
    return NULL;
}

bool rules_validate_check(const char *name, error *err)
{
    return rules_find_check(name, err) != NULL;
}
