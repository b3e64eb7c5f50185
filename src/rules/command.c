/* One command, and the commands and code that it starts in turn. */
#include <string.h>

#include "base/text.h"
#include "rules/scanner.h"

/* A program that runs another, or runs code. */
typedef struct {
    const char *names;
    const char *valued; /* options that take a value */
    const char *code;   /* options that bring code */
    const char *inert;  /* options with which it runs nothing */
    const char *module; /* the option that names a module to run */
    dialect dialect;    /* of that code */
    bool wraps;         /* its operands are a command, not a script and its arguments */
    unsigned own_operands;
} launcher;

#define WRAPPER .wraps = true, .dialect = DIALECT_SHELL

static const launcher launchers[] = {
    {"sh bash dash ash ksh zsh shell", "-o +o -O +O --rcfile --init-file", "-c", "-n",
     .dialect = DIALECT_SHELL},
    {"source .", .dialect = DIALECT_SHELL},
    {"python pypy", "-W -X", "-c", .module = "-m", .dialect = DIALECT_PYTHON},
    {"node nodejs javascript typescript bun deno tsx", "-r --require --import",
     "-e -p --eval --print", .dialect = DIALECT_JAVASCRIPT},
    {"perl ruby", "-I -M -r", .code = "-e -E"},
    {"php", "-d", .code = "-r"},
    {"nohup setsid builtin busybox pkexec", WRAPPER},
    {"command", .inert = "-v -V", WRAPPER},
    {"exec", "-a", WRAPPER},
    {"env", "-u -C --unset --chdir", "-S --split-string", WRAPPER},
    {"sudo doas", "-u -g -C -D -h -p -R -r -T -t -U --user --group --chdir", WRAPPER},
    {"su runuser", "-s -g -G --shell", "-c --command", WRAPPER, .own_operands = 1},
    {"nice ionice", "-n -c --adjustment --class", WRAPPER},
    {"stdbuf", "-i -o -e", WRAPPER},
    {"time", "-f -o --format --output", WRAPPER},
    {"watch", "-n --interval", WRAPPER},
    {"xargs", "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file", WRAPPER},
    {"timeout", "-s -k --signal --kill-after", WRAPPER, .own_operands = 1},
    {"flock", "-w -E --timeout", "-c --command", WRAPPER, .own_operands = 1},
    {"chroot taskset", WRAPPER, .own_operands = 1},
};

static const launcher *find_launcher(const char *program)
{
    /* "python3.11" is "python". */
    bytes name = {program, strcspn(program, "0123456789")};
    if (program[name.size + strspn(program + name.size, "0123456789.")] != '\0')
        return NULL;
    for (size_t i = 0; i < COUNT(launchers); i++)
        if (bytes_among(name, launchers[i].names))
            return &launchers[i];
    return NULL;
}

dialect dialect_of(const char *name)
{
    const launcher *l = find_launcher(word_program(name));
    return l && !l->wraps ? l->dialect : DIALECT_OTHER;
}

/* What a launcher's options ask for. */
typedef struct {
    const char *code, *module;
    bool code_follows; /* a shell's -c is a flag, and its first operand is the code */
    bool reads_input;
    bool inert;
} launch;

/* `attached` is what follows the option in its word, or NULL. True if the option took a value. */
static bool read_option(launch *out, const launcher *l, bytes name, const char *attached,
                        bytes *words)
{
    bool is_shell = l->dialect == DIALECT_SHELL && !l->wraps;
    bool is_code = bytes_among(name, l->code), is_module = bytes_among(name, l->module);
    out->inert |= bytes_among(name, l->inert);
    out->reads_input |= is_shell && bytes_among(name, "-s");
    out->code_follows |= is_shell && is_code;
    if (!(is_code && !is_shell) && !is_module && !bytes_among(name, l->valued))
        return false;

    const char *value = attached ? attached : words_pop(words);
    if (is_code)
        out->code = value;
    if (is_module)
        out->module = value;
    return true;
}

static void read_option_word(launch *out, const launcher *l, const char *word, bytes *words)
{
    if (word[1] == '-') {
        size_t size = strcspn(word, "=");
        read_option(out, l, (bytes){word, size}, word[size] ? word + size + 1 : NULL, words);
        return;
    }
    for (const char *letter = word + 1; *letter; letter++) {
        char name[] = {word[0], *letter};
        if (read_option(out, l, (bytes){name, 2}, letter[1] ? letter + 1 : NULL, words))
            return;
    }
}

/* Leaves the operands in `words`. */
static launch read_options(const launcher *l, bytes *words)
{
    launch out = {0};
    unsigned own_operands = l->own_operands;
    for (const char *word; !out.code && !out.module && (word = words_first(*words));) {
        bool is_option = *word == '-' || (*word == '+' && !l->wraps);
        bool is_assignment = l->wraps && strchr(word, '=');
        if (!is_option && !is_assignment && own_operands-- == 0)
            break;
        words_pop(words);
        out.reads_input |= text_equal(word, "-");
        if (is_option)
            read_option_word(&out, l, word, words);
    }
    if (out.code_follows)
        out.code = words_pop(words);
    return out;
}

static void read_code(scanner *s, const char *program, dialect d, bytes code)
{
    if (code.size && text_starts_with(code.data, DOWNLOADED))
        scanner_report(s, ACT_RUN_DOWNLOAD, program, (bytes){0});
    else
        scanner_read_code(s, d, code);
}

/* An interpreter with no code among its options runs a file, or else its input. */
static void read_script(scanner *s, const char *program, dialect d, const char *file, flow *io)
{
    bool from_input = !file || word_among(file, "/dev/stdin /dev/fd/0");
    if (from_input ? io->downloaded : text_equal(file, DOWNLOADED))
        scanner_report(s, ACT_RUN_DOWNLOAD, program, (bytes){0});
    if (from_input)
        read_code(s, program, d, buffer_bytes(&io->text));
}

/* Returns the command that the launcher wraps, if any. */
static bytes read_launcher(scanner *s, const char *program, const launcher *l, bytes words,
                           flow *io)
{
    launch asked = read_options(l, &words);
    if (asked.inert)
        return (bytes){0};
    if (asked.code)
        read_code(s, program, l->dialect, bytes_of(asked.code));
    else if (asked.module)
        scanner_report(s, ACT_IMPORT, asked.module, (bytes){0});
    else if (l->wraps)
        return words;
    else
        read_script(s, program, l->dialect, asked.reads_input ? NULL : words_first(words), io);
    return (bytes){0};
}

static void read_find(scanner *s, bytes words)
{
    if (!scanner_spend(s, words.size) || !scanner_enter(s))
        return;
    for (const char *word; (word = words_pop(&words));) {
        if (!word_among(word, "-exec -execdir -ok -okdir"))
            continue;
        bytes command = words;
        while (words.size && !word_among(words_first(words), "; +"))
            words_pop(&words);
        command.size -= words.size;
        scoped(flow) io = {0};
        scanner_read_command(s, command, &io);
    }
    scanner_leave(s);
}

static void read_eval(scanner *s, bytes words)
{
    scoped(buffer) code = {0};
    words_join(&code, words);
    read_code(s, "eval", DIALECT_SHELL, buffer_bytes(&code));
}

/* Turns what is known of the program's input into what is known of its output. */
static void pass_on(flow *io, const char *program, bytes words)
{
    io->downloaded |= word_among(program, "curl wget fetch aria2c http https nc ncat");
    if (word_among(program, "cat tee"))
        return;
    buffer_truncate(&io->text, 0);
    if (!word_among(program, "echo printf"))
        return;
    while (words.size && *words_first(words) == '-')
        words_pop(&words);
    words_join(&io->text, words);
}

void scanner_read_command(scanner *s, bytes words, flow *io)
{
    while (words.size) {
        const char *program = word_program(words_pop(&words));
        scanner_report(s, ACT_COMMAND, program, words);

        const launcher *l = find_launcher(program);
        if (l) {
            words = read_launcher(s, program, l, words, io);
            if (words.size)
                continue;
        } else if (text_equal(program, "find")) {
            read_find(s, words);
        } else if (text_equal(program, "eval")) {
            read_eval(s, words);
        } else if (text_equal(program, "trap")) {
            read_code(s, program, DIALECT_SHELL, bytes_of(words_first(words)));
        }
        pass_on(io, program, words);
        return;
    }
}
