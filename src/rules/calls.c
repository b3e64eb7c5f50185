#include "rules/calls.h"

#include <string.h>

/* A table of these ends in a row with no modules. */
typedef struct {
    const char *modules, *functions;
    call_kind kind;
} call_row;

#define BUILTINS "builtins __builtins__ globalThis global"
#define FS "fs fs.promises fs/promises fs-extra"

static const call_row python_calls[] = {
    {"os", "system popen", CALL_COMMAND},
    {"subprocess", "run call check_call check_output Popen getoutput getstatusoutput",
     CALL_COMMAND},
    {"asyncio pty", "create_subprocess_shell spawn", CALL_COMMAND},
    {"asyncio", "create_subprocess_exec", CALL_WORDS},
    {"os", "execl execle execlp execv execve execvp execvpe posix_spawn posix_spawnp", CALL_EXEC},
    {"shutil", "rmtree", CALL_RMTREE},
    {"os", "chmod lchmod fchmod", CALL_CHMOD},
    {BUILTINS, "eval exec", CALL_EVAL},
    {BUILTINS " io", "open", CALL_OPEN},
    {BUILTINS " importlib", "__import__ import_module", CALL_IMPORT},
    {"shlex", "split", CALL_IDENTITY},
    {0},
};

static const call_row javascript_calls[] = {
    {"child_process", "exec execSync", CALL_COMMAND},
    {"child_process", "spawn spawnSync execFile execFileSync", CALL_WORDS},
    {FS, "rm rmSync rmdir rmdirSync", CALL_REMOVE},
    {FS, "chmod chmodSync", CALL_CHMOD},
    {FS, "open openSync", CALL_OPEN},
    {FS, "writeFile writeFileSync appendFile appendFileSync createWriteStream", CALL_WRITE},
    {BUILTINS, "eval Function", CALL_EVAL},
    {"vm", "runInThisContext runInNewContext runInContext", CALL_EVAL},
    {BUILTINS, "require import", CALL_IMPORT},
    {"util", "promisify", CALL_IDENTITY},
    {0},
};

static const call_row *calls_of(dialect d)
{
    return d == DIALECT_PYTHON ? python_calls : javascript_calls;
}

void call_arguments_free(call_arguments *a)
{
    buffer_free(&a->words);
}

bool call_find(call_kind *out, dialect d, const char *name)
{
    const char *dot = strrchr(name, '.');
    bytes module = dot ? (bytes){name, (size_t)(dot - name)} : bytes_of("builtins");
    for (const call_row *row = calls_of(d); row->modules; row++) {
        if (bytes_among(module, row->modules) && word_among(dot ? dot + 1 : name, row->functions)) {
            *out = row->kind;
            return true;
        }
    }
    return false;
}

bool call_module_matters(dialect d, const char *name)
{
    for (const call_row *row = calls_of(d); row->modules; row++)
        if (bytes_among((bytes){name, strcspn(name, ".")}, row->modules))
            return true;
    return false;
}

static void report_command(scanner *s, bytes words)
{
    scoped(flow) io = {0};
    scanner_read_command(s, words, &io);
}

static void report_recursive_removal(scanner *s, const char *path)
{
    scoped(buffer) words = {0};
    words_add(&words, "-r");
    words_add(&words, path);
    scanner_report(s, ACT_CALL, "rm", buffer_bytes(&words));
}

void call_report(scanner *s, dialect d, call_kind kind, const call_arguments *arguments)
{
    bytes all = buffer_bytes(&arguments->words);
    bytes rest = {all.data + arguments->first_size, all.size - arguments->first_size};
    const char *first = all.size ? all.data : "", *second = rest.size ? rest.data : "";
    switch (kind) {
    case CALL_COMMAND:
        if (arguments->first_is_list)
            report_command(s, (bytes){all.data, arguments->first_size});
        else
            scanner_read_code(s, DIALECT_SHELL, bytes_of(first));
        break;
    case CALL_WORDS:
        /* Node's `shell: true` takes a whole line. */
        if (strchr(first, ' '))
            scanner_read_code(s, DIALECT_SHELL, bytes_of(first));
        else
            report_command(s, all);
        break;
    case CALL_EXEC:
        report_command(s, rest);
        break;
    case CALL_RMTREE:
    case CALL_REMOVE:
        if (kind == CALL_RMTREE || arguments->recursive)
            report_recursive_removal(s, first);
        break;
    case CALL_CHMOD:
        scanner_report(s, ACT_CALL, "chmod", all);
        break;
    case CALL_EVAL:
        scanner_report(s, ACT_CALL, "eval", all);
        scanner_read_code(s, d, bytes_of(first));
        break;
    case CALL_OPEN:
    case CALL_WRITE:
        if (kind == CALL_WRITE || strpbrk(second, "wax+"))
            scanner_report(s, ACT_WRITE, first, (bytes){0});
        break;
    case CALL_IMPORT:
        if (d == DIALECT_PYTHON)
            scanner_report(s, ACT_IMPORT, first, (bytes){0});
        break;
    case CALL_IDENTITY:
        break;
    }
}
