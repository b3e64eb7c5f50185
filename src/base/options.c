#include "base/options.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/help.h"
#include "base/spelling.h"
#include "base/text.h"

const option *options_at(const command_line *line, size_t index)
{
    for (size_t i = 0; i < COUNT(line->options); i++)
        for (const option *row = line->options[i]; row && row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static bool fail_unknown(error *err, const char *what, const char *word, const strlist *known)
{
    const char *nearest = spelling_nearest(word, known);
    if (nearest)
        return fail(err, ERROR_USAGE, "unknown %s \"%s\"; did you mean \"%s\"?", what, word,
                    nearest);
    return fail(err, ERROR_USAGE, "unknown %s \"%s\"; --help lists them", what, word);
}

static const option *find_option(const command_line *line, const char *name, error *err)
{
    const option *row;
    for (size_t i = 0; (row = options_at(line, i)); i++)
        if (name[1] == '-' ? text_equal(name + 2, row->name) : name[1] == row->letter)
            return row;

    scoped(strlist) known = {0};
    for (size_t i = 0; (row = options_at(line, i)); i++)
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
        } else if (help_print(line, word)) {
            exit(0);
        } else {
            valid &= read_option(fields, line, &argv, valid ? err : &later);
        }
    }
    return valid;
}

bool operands_check(const strlist *operands, size_t least, size_t most, const command_line *line,
                    error *err)
{
    if (operands->count > most)
        return fail(err, ERROR_USAGE, "unexpected \"%.60s\"; usage: ctrun %s",
                    operands->items[most], line->usage);
    return operands->count >= least || fail(err, ERROR_USAGE, "usage: ctrun %s", line->usage);
}

const subcommand *subcommand_find(const subcommand *table, const char *name)
{
    for (const subcommand *row = table; row->name; row++)
        if (text_equal(name, row->name))
            return row;
    return NULL;
}

void subcommand_print_json(const cJSON *value)
{
    autofree char *text = json_format(value);
    puts(text);
}

static int finish_output(int exit_code)
{
    if (exit_code != 0 || (fflush(stdout) == 0 && !ferror(stdout)))
        return exit_code;
    if (errno == EPIPE)
        return 128 + SIGPIPE;
    error err;
    fail_errno(&err, ERROR_IO, "cannot write the output");
    return error_report(&err);
}

int subcommand_run(const char *group, const subcommand *table, const char *epilogue, char **argv)
{
    const char *word = argv[1];
    if (!word) {
        help_list_group(stderr, group, table, epilogue);
        return EXIT_CTRUN_ERROR;
    }
    const subcommand *chosen = subcommand_find(table, word);
    if (chosen)
        return finish_output(chosen->run(argv + 1));
    if (help_print_group(group, table, epilogue, word))
        return 0;

    scoped(strlist) known = {0};
    for (const subcommand *row = table; row->name; row++)
        strlist_add(&known, row->name);
    error err;
    fail_unknown(&err, "command", word, &known);
    return error_report(&err);
}
