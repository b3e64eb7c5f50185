#include "admin/completion/words.h"

#include <ctype.h>
#include <string.h>

#include "admin/completion/values.h"
#include "base/text.h"

/* Where the finished words have led. */
typedef struct {
    strlist command;   /* such as "session", "put" */
    cJSON *help;       /* that command's; see base/help.h */
    const char *value; /* the placeholder of an option's value that comes next, or NULL */
    size_t operands;
    bool has_arguments, options_ended;
} position;

static void position_free(position *p)
{
    strlist_free(&p->command);
    cJSON_Delete(p->help);
}

/* `word` is like "-p", "--profile" or "--profile=strict". NULL unless that option takes a value. */
static const char *value_of(const position *p, const char *word)
{
    bool is_long = word[1] == '-';
    autofree char *name = is_long ? xstrndup(word + 2, strcspn(word + 2, "=")) : xstrdup(word + 1);
    const cJSON *row;
    cJSON_ArrayForEach (row, json_get(p->help, "options"))
        if (text_equal(json_string(row, is_long ? "name" : "letter"), name))
            return json_string(row, "value");
    return NULL;
}

/* Only names from the tables are ever passed to ctrun, so nothing that was typed can run. */
static void step(position *p, const char *word)
{
    if (!p->has_arguments && json_get(json_get(p->help, "commands"), word)) {
        strlist_add(&p->command, word);
        cJSON_Delete(p->help);
        p->help = values_ask_ctrun(&p->command, "--help=json");
        return;
    }
    p->has_arguments = true;
    if (p->value) {
        p->value = NULL;
    } else if (p->options_ended || word[0] != '-' || !word[1]) {
        p->operands++;
        p->options_ended |= json_is_true(p->help, "ends_at_operand");
    } else if (text_equal(word, "--")) {
        p->options_ended = true;
    } else if (!strchr(word, '=')) {
        p->value = value_of(p, word);
    }
}

/* The placeholder of the next operand in the first line of the usage, or NULL. */
static char *next_placeholder(const position *p)
{
    autofree char *usage = xstrdup(json_string(p->help, "usage"));
    size_t passed = 0;
    for (char *lines = usage, *rest = strsep(&lines, "\n"), *word; (word = strsep(&rest, " "));) {
        if (!isupper((unsigned char)word[*word == '[']) || text_equal(word, "[OPTIONS]"))
            continue;
        if (strstr(word, "..."))
            return text_replace(word, "...", "");
        if (passed++ == p->operands)
            return xstrdup(word);
    }
    return NULL;
}

static void offer_options(const position *p)
{
    values_begin(NULL);
    const cJSON *row;
    cJSON_ArrayForEach (row, json_get(p->help, "options")) {
        autofree char *name = xformat("--%s", json_string(row, "name"));
        values_offer(name, json_string(row, "help"));
    }
    values_offer("--help", "show the help");
}

static void offer_operand(const position *p)
{
    autofree char *placeholder = next_placeholder(p);
    values_begin(placeholder);
    const cJSON *command, *commands = p->has_arguments ? NULL : json_get(p->help, "commands");
    cJSON_ArrayForEach (command, commands)
        values_offer(command->string, command->valuestring);
}

void words_complete(const strlist *words)
{
    scoped(position) p = {0};
    p.help = values_ask_ctrun(&p.command, "--help=json");
    for (size_t i = 0; i + 1 < words->count; i++)
        step(&p, words->items[i]);

    const char *last = words->count ? words->items[words->count - 1] : "";
    if (p.value)
        values_begin(p.value);
    else if (p.options_ended || *last != '-')
        offer_operand(&p);
    else if (strchr(last, '='))
        values_begin(value_of(&p, last));
    else
        offer_options(&p);
}
