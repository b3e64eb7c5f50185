#include "guest/restrict_programs.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Folders, relative to a program's own, whose programs are parts of it. */
static const struct {
    const char *program, *folder;
} helpers[] = {
    {"git", "../lib/git-core"},
    {"git", "../libexec/git-core"},
};

/* As much of a file as the kernel reads to tell how it is run. */
typedef union {
    Elf64_Ehdr elf;
    char text[256];
} file_head;

/* False if there is no such file, or the list has it already. */
static bool add_resolved(strlist *list, const char *path)
{
    autofree char *resolved = realpath(path, NULL);
    if (!resolved || strlist_has(list, resolved))
        return false;
    strlist_adopt(list, take(resolved));
    return true;
}

/* Every match counts, since the first may be a wrapper around a later one. */
static void add_by_name(program_set *set, const char *name, const char *search)
{
    if (strchr(name, '/')) {
        add_resolved(&set->files, name);
        return;
    }
    autofree char *folders = xstrdup(search);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        autofree char *path = xformat("%s/%s", folder, name);
        if (*folder == '/' && access(path, X_OK) == 0)
            add_resolved(&set->files, path);
    }
}

static void add_loader(program_set *set, int fd, const Elf64_Ehdr *elf)
{
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment;
        char path[PATH_MAX] = "";
        off_t at = (off_t)(elf->e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, at) != sizeof segment)
            return;
        if (segment.p_type == PT_INTERP &&
            pread(fd, path, sizeof path - 1, (off_t)segment.p_offset) > 0)
            add_resolved(&set->loaders, path);
    }
}

/* `line` follows the "#!". */
static void add_interpreter(program_set *set, char *line, const char *search)
{
    line[strcspn(line, "\n")] = '\0';
    char *rest = NULL, *word = strtok_r(line, " \t", &rest);
    if (!word)
        return;
    add_resolved(&set->files, word);
    if (!text_ends_with(word, "/env"))
        return;
    do
        word = strtok_r(NULL, " \t", &rest);
    while (word && (*word == '-' || strchr(word, '=')));
    if (word)
        add_by_name(set, word, search);
}

static void add_what_runs(program_set *set, const char *path, const char *search)
{
    file_head head = {.text = ""};
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, head.text, sizeof head.text - 1) < 0)
        return;
    if (text_starts_with(head.text, ELFMAG) && head.elf.e_ident[EI_CLASS] == ELFCLASS64)
        add_loader(set, fd, &head.elf);
    else if (text_starts_with(head.text, "#!"))
        add_interpreter(set, head.text + 2, search);
}

static void add_helpers(program_set *set, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    for (size_t i = 0; i < COUNT(helpers); i++) {
        if (!text_equal(name, helpers[i].program))
            continue;
        autofree char *folder = xformat("%.*s%s", (int)(name - path), path, helpers[i].folder);
        add_resolved(&set->files, folder);
    }
}

void program_set_find(program_set *out, const strlist *names, const char *search)
{
    *out = (program_set){0};
    strlist_each (name, names)
        add_by_name(out, name, search);
    /* The list grows as it is walked. */
    for (size_t i = 0; i < out->files.count; i++) {
        add_what_runs(out, out->files.items[i], search);
        add_helpers(out, out->files.items[i]);
    }
}

void program_set_free(program_set *set)
{
    strlist_free(&set->files);
    strlist_free(&set->loaders);
}
