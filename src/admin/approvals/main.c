/* ctrun approvals: answers the high-risk requests that wait with no terminal to ask on. */
#include <string.h>

#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/text.h"
#include "policy/approvals.h"

enum { PREVIEW_LINES = 20, PREVIEW_BYTES = 2000 };

typedef struct {
    bool json;
    strlist operands;
    char *state;
} arguments;

static const option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(arguments, json), NULL, "print JSON"},
    {0},
};

static void arguments_free(arguments *a)
{
    strlist_free(&a->operands);
    free(a->state);
}

static bool parse(arguments *out, const char *usage, const char *description, size_t ids,
                  char **argv, error *err)
{
    command_line line = {.usage = usage, .description = description, .options = {options}};
    out->state = paths_state();
    return options_parse(out, &out->operands, &line, argv, err) &&
           operands_check(&out->operands, ids, ids, &line, err);
}

/* Each line of the code stands behind a bar, with its controls escaped, so that code cannot pass
 * itself off as ctrun's words or hide a part of itself. */
static void print_code(const char *code, const char *id, bool whole)
{
    const char *start = code;
    for (size_t shown = 0; *code; shown++) {
        size_t size = strcspn(code, "\n");
        if (!whole && (shown == PREVIEW_LINES || (size_t)(code - start) + size > PREVIEW_BYTES)) {
            printf("  %zu more bytes are not shown; read them with `ctrun approvals show %s`\n",
                   strlen(code), id);
            return;
        }
        autofree char *line = xstrndup(code, size);
        autofree char *spaced = text_replace(line, "\t", "    ");
        autofree char *printable = text_printable(spaced);
        printf("  | %s\n", printable);
        code += size + (code[size] == '\n');
    }
}

static void print_question(const cJSON *question, bool whole)
{
    static const char *const keys[] = {"id",   "principal", "session", "profile",
                                       "risk", "rule",      "reason",  "expires"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        autofree char *value = text_printable(json_string(question, keys[i]));
        if (*value)
            printf("%-10s %s\n", keys[i], value);
    }
    const char *code = json_string(question, "action");
    print_code(code ? code : "", json_string(question, "id"), whole);
}

static int run_ls(char **argv)
{
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, "approvals ls [--json]", "Lists the requests that wait, oldest first.", 0, argv,
               &err))
        return listing_fail(&err, a.json);
    owned(cJSON) *questions = approvals_list(a.state, &err);
    if (!questions)
        return listing_fail(&err, a.json);

    if (a.json) {
        subcommand_print_json(questions);
        return 0;
    }
    if (!questions->child)
        puts("No request is waiting.");
    const cJSON *question;
    cJSON_ArrayForEach (question, questions) {
        print_question(question, false);
        if (question->next)
            putchar('\n');
    }
    return 0;
}

static int run_show(char **argv)
{
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, "approvals show ID [--json]", "Prints a request with up to 64 KiB of its code.",
               1, argv, &err))
        return listing_fail(&err, a.json);
    owned(cJSON) *question = approvals_find(a.state, a.operands.items[0], &err);
    if (!question)
        return listing_fail(&err, a.json);

    if (a.json)
        subcommand_print_json(question);
    else
        print_question(question, true);
    return 0;
}

static int answer(bool allow, const char *usage, const char *description, char **argv)
{
    scoped(arguments) a = {0};
    error err;
    if (!parse(&a, usage, description, 1, argv, &err) ||
        !approvals_answer(a.state, a.operands.items[0], allow, &err))
        return listing_fail(&err, a.json);

    owned(cJSON) *object = cJSON_CreateObject();
    json_set_text(object, "id", a.operands.items[0]);
    json_set_bool(object, "allowed", allow);
    if (a.json)
        subcommand_print_json(object);
    return 0;
}

static int run_allow(char **argv)
{
    return answer(true, "approvals allow ID", "Lets that one request run, once.", argv);
}

static int run_deny(char **argv)
{
    return answer(false, "approvals deny ID", "Refuses a request; its caller exits 123.", argv);
}

int main(int argc, char **argv)
{
    static const subcommand subcommands[] = {
        {"ls", run_ls, "list the requests that wait for approval"},
        {"show", run_show, "print one with its code"},
        {"allow", run_allow, "let one run, once"},
        {"deny", run_deny, "refuse one"},
        {0},
    };
    (void)argc;
    return subcommand_run("ctrun approvals", subcommands, NULL, argv);
}
