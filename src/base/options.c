#include "base/options.h"

#include <string.h>

#include "base/text.h"

static void print_lines(const char *first, const char *later, const char *lines)
{
    for (const char *prefix = first; *lines; prefix = later) {
        size_t size = strcspn(lines, "\n");
        printf("%s%.*s\n", prefix, (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
}

/* The rows of all of a command's tables in turn; NULL past the last. */
static const option *option_at(const command_line *line, size_t index)
{
    for (size_t i = 0; i < COUNT(line->options); i++)
        for (const option *row = line->options[i]; row && row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static void print_help(const command_line *line)
{
    print_lines("Usage: ctrun ", "       ctrun ", line->usage);
    printf("\n%s\n\nOptions:\n", line->description);
    const option *row;
    for (size_t i = 0; (row = option_at(line, i)); i++) {
        char letter[] = {'-', row->letter, ',', '\0'};
        autofree char *name = xformat("--%s %s", row->name, row->value ? row->value : "");
        printf("  %3s %-25s %s\n", row->letter ? letter : "", name, row->help);
    }
    printf("  -h, %-25s %s\n", "--help", "show this help");
    if (line->examples) {
        puts("\nExamples:");
        print_lines("  ", "  ", line->examples);
    }
}

static bool is_help(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help");
}

static bool fail_unknown(error *err, const char *what, const char *word, const strlist *known)
{
    const char *nearest = text_nearest(word, known);
    if (nearest)
        return fail(err, ERROR_USAGE, "unknown %s \"%s\"; did you mean \"%s\"?", what, word,
                    nearest);
    return fail(err, ERROR_USAGE, "unknown %s \"%s\"; --help lists them", what, word);
}

static const option *find_option(const command_line *line, const char *name, error *err)
{
    const option *row;
    for (size_t i = 0; (row = option_at(line, i)); i++)
        if (name[1] == '-' ? text_equal(name + 2, row->name) : name[1] == row->letter)
            return row;

    scoped(strlist) known = {0};
    for (size_t i = 0; (row = option_at(line, i)); i++)
        strlist_adopt(&known, xformat("--%s", row->name));
    fail_unknown(err, "option", name, &known);
    return NULL;
}

/* Reads the option at `**argv`, and steps over its value if that is the next word. */
static bool read_option(void *fields, const command_line *line, char ***argv, error *err)
{
    const char *word = **argv;
    bool is_long = word[1] == '-';
    size_t size = is_long ? strcspn(word, "=") : 2;
    const char *value = word[size] ? word + size + is_long : NULL;
    autofree char *name = xstrndup(word, size);

    const option *row = find_option(line, name, err);
    if (!row)
        return false;
    void *field = (char *)fields + row->offset;
    if (row->kind == OPTION_FLAG) {
        *(bool *)field = true;
        return !value || fail(err, ERROR_USAGE, "%s takes no value", name);
    }

    if (!value && !(*argv)[1])
        return fail(err, ERROR_USAGE, "%s needs a value: %s %s", name, name, row->value);
    if (!value)
        value = *++*argv;
    if (row->kind == OPTION_LIST)
        strlist_add(field, value);
    else
        *(const char **)field = value;
    return true;
}

bool options_parse(void *fields, strlist *operands, const command_line *line, char **argv,
                   error *err)
{
    bool valid = true, ended = false;
    error later;
    while (*++argv) {
        const char *word = *argv;
        if (ended || word[0] != '-' || word[1] == '\0') {
            strlist_add(operands, word);
            ended |= line->ends_at_operand && valid;
        } else if (text_equal(word, "--")) {
            ended = true;
        } else if (is_help(word)) {
            print_help(line);
            exit(0);
        } else {
            valid &= read_option(fields, line, &argv, valid ? err : &later);
        }
    }
    return valid;
}

int subcommand_run(const char *group, const subcommand *table, const char *epilogue, char **argv)
{
    const char *word = argv[1];
    if (!word || is_help(word) || text_equal(word, "help")) {
        FILE *out = word ? stdout : stderr;
        fprintf(out, "Usage: %s COMMAND [OPTIONS]\n\nCommands, each with its own --help:\n", group);
        for (const subcommand *row = table; row->name; row++)
            fprintf(out, "  %-10s %s\n", row->name, row->summary);
        if (epilogue)
            fprintf(out, "\n%s", epilogue);
        return word ? 0 : EXIT_CTRUN_ERROR;
    }

    for (const subcommand *row = table; row->name; row++)
        if (text_equal(word, row->name))
            return row->run(argv + 1);

    scoped(strlist) known = {0};
    for (const subcommand *row = table; row->name; row++)
        strlist_add(&known, row->name);
    error err;
    fail_unknown(&err, "command", word, &known);
    return error_report(&err);
}
