#include "policy/commands.h"

#include <string.h>

#include "policy/policy.h"

/* Empty at the end of the entry. */
static bytes next_word(const char **entry)
{
    *entry += strspn(*entry, " \t");
    bytes word = {*entry, strcspn(*entry, " \t")};
    *entry += word.size;
    return word;
}

/* Steps over the entry's first word. */
static bool names_program(const char **entry, const char *program)
{
    bytes word = next_word(entry);
    const char *slash = memrchr(word.data, '/', word.size);
    const char *name = slash ? slash + 1 : word.data;
    return bytes_equal((bytes){name, (size_t)(*entry - name)}, bytes_of(program));
}

static bool entry_allows(const char *entry, const act *command)
{
    if (!names_program(&entry, command->name))
        return false;
    bytes arguments = command->arguments;
    for (bytes word; (word = next_word(&entry)).size;)
        if (!bytes_equal(word, bytes_of(words_pop(&arguments))))
            return false;
    return true;
}

bool commands_list_program(const profile *p, const char *program)
{
    strlist_each (entry, &p->commands.allow)
        if (names_program(&entry, program))
            return true;
    return false;
}

bool commands_allow(const profile *p, const act *command)
{
    strlist_each (entry, &p->commands.allow)
        if (entry_allows(entry, command))
            return true;
    return false;
}

char *commands_explain(const profile *p, const char *program)
{
    bool listed = commands_list_program(p, program);
    scoped(strlist) shown = {0};
    strlist_each (entry, &p->commands.allow) {
        const char *rest = entry;
        if (!listed || names_program(&rest, program))
            strlist_add(&shown, entry);
    }
    autofree char *list = strlist_join(&shown, ", ");
    if (listed)
        return xformat("%s is allowed only as: %s", program, list);
    return xformat("%s is not among the allowed commands (%s)", program, *list ? list : "none");
}

void policy_allowed_programs(strlist *out, const profile *p)
{
    strlist_each (entry, &p->commands.allow) {
        bytes word = next_word(&entry);
        autofree char *program = xstrndup(word.data, word.size);
        if (*program && !strlist_has(out, program))
            strlist_add(out, program);
    }
}
