/* Finds the imports and the calls that matter in Python and JavaScript, in one pass over their
 * tokens. A string counts only where it is handed to one of those calls. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "rules/bindings.h"
#include "rules/calls.h"
#include "rules/lexer.h"

typedef struct {
    lexer lexer;
    bindings bindings;
    strlist starred;    /* modules of `from ... import *` */
    unsigned values;    /* that are being read, one within another */
    bool saw_recursive; /* in the options of the call that is being read */
} script;

/* A dotted name. One that does not fit is cut short, and matters to no rule. */
typedef struct {
    char text[256];
} qualified;

static void read_next(script *s);
static void read_arguments(call_arguments *out, script *s, call_kind kind);

static void qualify(qualified *name, bytes part)
{
    size_t used = strlen(name->text);
    if (used + 1 + part.size >= sizeof name->text)
        return;
    if (used > 0)
        name->text[used++] = '.';
    memcpy(name->text + used, part.data, part.size);
    name->text[used + part.size] = '\0';
}

static bool at(const script *s, token_kind kind)
{
    return s->lexer.token.kind == kind;
}

static bool next_among(const script *s, const char *choices)
{
    return token_among(s->lexer.token, choices);
}

static bool accept(script *s, const char *choices)
{
    return lexer_accept(&s->lexer, choices);
}

static bytes take_token(script *s)
{
    bytes text = s->lexer.token.text;
    lexer_advance(&s->lexer);
    return text;
}

static void skip_newlines(script *s)
{
    while (at(s, TOKEN_NEWLINE))
        take_token(s);
}

static void bind_alias(script *s, bytes name, const qualified *target)
{
    binding *b = call_module_matters(s->lexer.dialect, target->text)
                     ? bindings_add(&s->bindings, name)
                     : NULL;
    if (b) {
        free(b->alias);
        b->alias = xstrdup(target->text);
    }
}

static qualified module_named(const char *text)
{
    qualified module = {""};
    qualify(&module, bytes_of(text_starts_with(text, "node:") ? text + strlen("node:") : text));
    return module;
}

/* References and calls */

static bool find_call(call_kind *out, const script *s, const qualified *name)
{
    if (call_find(out, s->lexer.dialect, name->text))
        return true;
    strlist_each (module, &s->starred) {
        qualified member = module_named(module);
        qualify(&member, bytes_of(name->text));
        if (call_find(out, s->lexer.dialect, member.text))
            return true;
    }
    return false;
}

/* Returns the name of the module that the call gives, if it gives one. */
static qualified read_call(script *s, call_kind kind)
{
    scanner *scan = s->lexer.scanner;
    const char *place = s->lexer.token.text.data;
    if (!scanner_enter(scan))
        return (qualified){""};
    scoped(call_arguments) arguments = {0};
    read_arguments(&arguments, s, kind);

    scanner_move(scan, place);
    bool defines_method = s->lexer.dialect == DIALECT_JAVASCRIPT && next_among(s, "{");
    if (!defines_method)
        call_report(scan, s->lexer.dialect, kind, &arguments);
    scanner_leave(scan);
    return module_named(kind == CALL_IMPORT ? buffer_text(&arguments.words) : UNKNOWN);
}

/* Reads on from the name `first`, through its members and through the calls that matter. */
static qualified read_reference(script *s, bytes first)
{
    const binding *b = bindings_find(&s->bindings, first);
    qualified name = {""};
    qualify(&name, b && b->alias ? bytes_of(b->alias) : first);
    for (call_kind kind;;) {
        if (accept(s, ".") && at(s, TOKEN_NAME))
            qualify(&name, take_token(s));
        else if (next_among(s, "(") && find_call(&kind, s, &name) && kind != CALL_IDENTITY)
            name = read_call(s, kind);
        else
            return name;
    }
}

static bool is_identity(const script *s, const qualified *name)
{
    call_kind kind;
    return next_among(s, "(") && find_call(&kind, s, name) && kind == CALL_IDENTITY;
}

/* Values */

/* Brackets whose value is not followed, though calls within them are. */
static void skip_brackets(script *s)
{
    size_t open = 0;
    do {
        open += next_among(s, "( [ {");
        open -= next_among(s, ") ] }");
        if (accept(s, "recursive"))
            s->saw_recursive |= !(accept(s, ":") && next_among(s, "false"));
        else
            read_next(s);
    } while (open > 0 && !at(s, TOKEN_END));
}

/* An argument, or the right side of an assignment, as far as it has been read. */
typedef struct {
    buffer *words;
    size_t start; /* of this value within those */
    size_t open;  /* brackets that only group or list */
    bool is_list;
    bool is_command; /* so a variable's value is worth following */
    bool is_option;  /* a keyword argument of no interest */
} value;

static void end_word(value *v)
{
    if (v->words->size > v->start && v->words->data[v->words->size - 1] != '\0')
        buffer_append(v->words, "", 1);
}

/* A variable gives up its value: a second use would find nothing new, and would cost the time of
 * reading it again. */
static bool take_variable(script *s, value *v, bytes name)
{
    binding *b = bindings_find(&s->bindings, name);
    if (!b || b->value.size == 0 || !v->is_command || v->words->size > v->start)
        return false;
    buffer_append(v->words, b->value.data, b->value.size - !b->is_list);
    buffer_free(&b->value);
    v->is_list |= b->is_list;
    return true;
}

static void read_value_name(script *s, value *v)
{
    bytes first = take_token(s);
    if (v->open == 0 && accept(s, "=")) {
        v->is_option = !bytes_among(first, "args cmd command path file mode name");
    } else if (isdigit((unsigned char)*first.data)) {
        buffer_append(v->words, first.data, first.size);
    } else if (!take_variable(s, v, first)) {
        qualified name = read_reference(s, first);
        if (is_identity(s, &name))
            v->open += accept(s, "(");
        else
            buffer_append_text(v->words, UNKNOWN);
    }
}

/* As opposed to a call, a subscript, a dictionary, or the operand of `%` or of a keyword. */
static bool opens_group(const script *s)
{
    token before = s->lexer.previous;
    return !next_among(s, "{") &&
           (before.kind == TOKEN_NEWLINE || token_among(before, "( [ , + ="));
}

static void read_value_part(script *s, value *v)
{
    if (at(s, TOKEN_STRING)) {
        buffer_append(v->words, s->lexer.string.data, s->lexer.string.size);
        take_token(s);
    } else if (at(s, TOKEN_NAME)) {
        read_value_name(s, v);
    } else if (accept(s, ".")) {
        if (!accept(s, "split strip trim encode format"))
            buffer_append_text(v->words, UNKNOWN);
        else if (next_among(s, "("))
            skip_brackets(s);
    } else if (next_among(s, "( [ {") && !opens_group(s)) {
        skip_brackets(s);
        buffer_append_text(v->words, UNKNOWN);
    } else if (next_among(s, "( [")) {
        v->is_list |= *take_token(s).data == '[';
        v->open++;
    } else if (next_among(s, ", ]")) {
        v->open -= *take_token(s).data == ']';
        v->is_list = true;
        end_word(v);
    } else if (accept(s, ") }")) {
        v->open--;
    } else {
        if (!at(s, TOKEN_NEWLINE) && !next_among(s, "+"))
            buffer_append_text(v->words, UNKNOWN);
        take_token(s);
    }
}

static void read_value(script *s, value *v, bool ends_with_line)
{
    s->values++;
    v->start = v->words->size;
    while (!at(s, TOKEN_END)) {
        bool at_end = next_among(s, ", ; ) ] }") || (ends_with_line && at(s, TOKEN_NEWLINE));
        if (at_end && v->open == 0)
            break;
        read_value_part(s, v);
    }
    end_word(v);
    if (v->is_option)
        buffer_truncate(v->words, v->start);
    s->values--;
}

static void read_arguments(call_arguments *out, script *s, call_kind kind)
{
    bool outer_recursive = s->saw_recursive;
    s->saw_recursive = false;
    accept(s, "(");
    do {
        value v = {.words = &out->words, .is_command = kind == CALL_COMMAND || kind == CALL_EVAL};
        read_value(s, &v, false);
        if (v.start == 0) {
            out->first_size = out->words.size;
            out->first_is_list = v.is_list;
        }
    } while (accept(s, ","));
    accept(s, ")");
    out->recursive = s->saw_recursive;
    s->saw_recursive = outer_recursive;
}

/* Statements */

/* The right side of an assignment, if it names a module or a function. */
static qualified read_alias_target(script *s)
{
    accept(s, "await");
    if (!at(s, TOKEN_NAME))
        return (qualified){""};
    qualified name = read_reference(s, take_token(s));
    if (s->values == 0 && is_identity(s, &name) && accept(s, "(") && at(s, TOKEN_NAME))
        return read_reference(s, take_token(s));
    return name;
}

static void read_assignment(script *s, bytes name)
{
    binding *b =
        at(s, TOKEN_STRING) || next_among(s, "[") ? bindings_add(&s->bindings, name) : NULL;
    if (!b) {
        qualified target = read_alias_target(s);
        bind_alias(s, name, &target);
        return;
    }
    buffer words = {0};
    value v = {.words = &words};
    read_value(s, &v, true);
    buffer_free(&b->value);
    b->value = words;
    b->is_list = v.is_list;
}

static void read_name(script *s)
{
    bytes name = take_token(s);
    binding *b = next_among(s, "= += . [") ? bindings_find(&s->bindings, name) : NULL;
    if (b)
        buffer_free(&b->value);
    if (s->values == 0 && accept(s, "="))
        read_assignment(s, name);
    else
        read_reference(s, name);
}

static qualified read_dotted_name(script *s)
{
    qualified name = {""};
    while (at(s, TOKEN_NAME)) {
        qualify(&name, take_token(s));
        if (!accept(s, "."))
            break;
    }
    return name;
}

/* What follows `import`, after `from MODULE` or with an empty `module`. */
static void read_python_import(script *s, const qualified *module)
{
    scanner *scan = s->lexer.scanner;
    bool bracketed = accept(s, "(");
    if (accept(s, "*") && !strchr(module->text, '.') &&
        call_module_matters(DIALECT_PYTHON, module->text) &&
        !strlist_has(&s->starred, module->text))
        strlist_add(&s->starred, module->text);
    do {
        if (bracketed)
            skip_newlines(s);
        if (!at(s, TOKEN_NAME))
            return;
        bytes local = s->lexer.token.text;
        qualified name = *module, member = read_dotted_name(s);
        qualify(&name, bytes_of(member.text));
        scanner_move(scan, local.data);
        scanner_report(scan, ACT_IMPORT, name.text, (bytes){0});
        if (accept(s, "as"))
            bind_alias(s, take_token(s), &name);
        else if (*module->text)
            bind_alias(s, local, &name);
    } while (accept(s, ","));
}

static void read_python_from(script *s)
{
    scanner_move(s->lexer.scanner, s->lexer.token.text.data);
    qualified module = read_dotted_name(s);
    if (*module.text && accept(s, "import")) {
        scanner_report(s->lexer.scanner, ACT_IMPORT, module.text, (bytes){0});
        read_python_import(s, &module);
    }
}

/* `import a, * as b, {c, d as e} from "m"`, and `const {c, d: e} = require("m")`. */
static void read_javascript_import(script *s)
{
    struct {
        bytes local, member; /* with no member, it is the module itself */
    } names[32];
    size_t count = 0;
    bool in_braces = false;
    while (count < COUNT(names) && (in_braces || !next_among(s, "from"))) {
        if (at(s, TOKEN_NAME)) {
            bytes name = take_token(s);
            names[count].member = in_braces ? name : (bytes){0};
            names[count++].local = accept(s, "as :") ? take_token(s) : name;
        } else if (next_among(s, "{ }")) {
            in_braces = *take_token(s).data == '{';
        } else if (accept(s, "*")) {
            accept(s, "as");
        } else if (!accept(s, ",") && !(in_braces && at(s, TOKEN_NEWLINE) && take_token(s).size)) {
            break;
        }
    }

    qualified module = {""};
    if (accept(s, "from") && at(s, TOKEN_STRING))
        module = module_named(buffer_text(&s->lexer.string));
    else if (accept(s, "="))
        module = read_alias_target(s);
    for (size_t i = 0; i < count && *module.text; i++) {
        qualified target = module;
        if (names[i].member.size)
            qualify(&target, names[i].member);
        bind_alias(s, names[i].local, &target);
    }
}

static bool read_import(script *s)
{
    token before = s->lexer.previous;
    if (s->lexer.dialect == DIALECT_PYTHON) {
        bool starts_statement = before.kind == TOKEN_NEWLINE || token_among(before, "; :");
        if (starts_statement && accept(s, "import"))
            read_python_import(s, &(qualified){""});
        else if (starts_statement && accept(s, "from"))
            read_python_from(s);
        else
            return false;
    } else if (accept(s, "import")) {
        if (next_among(s, "( ."))
            read_reference(s, bytes_of("import"));
        else
            read_javascript_import(s);
    } else if (accept(s, "const let var")) {
        if (next_among(s, "{"))
            read_javascript_import(s);
    } else {
        return false;
    }
    return true;
}

/* Reads at least one token. */
static void read_next(script *s)
{
    if (accept(s, ". def class function")) {
        /* The name of a member or of a definition is not the function of that name. */
        if (at(s, TOKEN_NAME))
            take_token(s);
    } else if (!at(s, TOKEN_NAME)) {
        take_token(s);
    } else if (s->values > 0 || !read_import(s)) {
        read_name(s);
    }
}

void script_read(scanner *scan, dialect d, bytes code)
{
    script s = {.lexer = lexer_start(scan, d, code)};
    while (!at(&s, TOKEN_END))
        read_next(&s);
    lexer_free(&s.lexer);
    bindings_free(&s.bindings);
    strlist_free(&s.starred);
}
