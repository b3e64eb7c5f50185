#include "base/help.h"

#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"

static bool asks_for_text(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help");
}

static bool asks_for_json(const char *word)
{
    return text_equal(word, "--help=json");
}

static void print_lines(const char *first, const char *later, const char *lines)
{
    for (const char *prefix = first; *lines; prefix = later) {
        size_t size = strcspn(lines, "\n");
        printf("%s%.*s\n", prefix, (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
}

static void print_option(const option *row)
{
    char letter[] = {'-', row->letter, ',', '\0'};
    autofree char *name = xformat("--%s %s", row->name, row->value ? row->value : "");
    printf("  %3s %-27s %s\n", row->letter ? letter : "", name, row->help);
}

static void print_text(const command_line *line)
{
    print_lines("Usage: ctrun ", "       ctrun ", line->usage);
    printf("\n%s\n\nOptions:\n", line->description);
    const option *row;
    for (size_t i = 0; (row = options_at(line, i)); i++)
        print_option(row);
    print_option(&(option){"help", 'h', .help = "show this help"});
    if (line->examples) {
        puts("\nExamples:");
        print_lines("  ", "  ", line->examples);
    }
}

static cJSON *option_to_json(const option *row)
{
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, "name", row->name);
    json_set_text(object, "letter", row->letter ? (char[]){row->letter, '\0'} : NULL);
    json_set_text(object, "value", row->value);
    json_set_bool(object, "repeats", row->kind == OPTION_LIST);
    json_set_text(object, "help", row->help);
    return object;
}

static void print_json(const command_line *line)
{
    owned(cJSON) *help = cJSON_CreateObject();
    json_set_text(help, "usage", line->usage);
    json_set_text(help, "description", line->description);
    json_set_text(help, "examples", line->examples);
    json_set_bool(help, "ends_at_operand", line->ends_at_operand);

    cJSON *options = cJSON_AddArrayToObject(help, "options");
    const option *row;
    for (size_t i = 0; (row = options_at(line, i)); i++)
        cJSON_AddItemToArray(options, option_to_json(row));

    cJSON *commands = cJSON_AddObjectToObject(help, "commands");
    for (const subcommand *command = line->commands; command && command->name; command++)
        json_set_text(commands, command->name, command->summary);
    json_write_line(STDOUT_FILENO, help);
}

bool help_print(const command_line *line, const char *word)
{
    if (asks_for_text(word))
        print_text(line);
    else if (asks_for_json(word))
        print_json(line);
    else
        return false;
    return true;
}

void help_list_group(FILE *out, const char *group, const subcommand *table, const char *epilogue)
{
    fprintf(out, "Usage: %s COMMAND [OPTIONS]\n\nCommands, each with its own --help:\n", group);
    for (const subcommand *row = table; row->name; row++)
        fprintf(out, "  %-11s %s\n", row->name, row->summary);
    if (epilogue)
        fprintf(out, "\n%s", epilogue);
}

bool help_print_group(const char *group, const subcommand *table, const char *epilogue,
                      const char *word)
{
    if (asks_for_text(word) || text_equal(word, "help"))
        help_list_group(stdout, group, table, epilogue);
    else if (asks_for_json(word))
        print_json(&(command_line){.description = epilogue, .commands = table});
    else
        return false;
    return true;
}
