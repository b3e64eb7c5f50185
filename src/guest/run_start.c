#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "guest/proxy.h"
#include "guest/run.h"
#include "wire/fields.h"

static void run_list(strlist *out, const run *r, const char *name)
{
    fields_list(out, buffer_bytes(&r->fields), name);
}

static bool choose_folder(run *r, error *err)
{
    const char *wanted = run_text(r, "cwd");
    autofree char *path = path_join(SANDBOX_WORK, wanted ? wanted : "");
    autofree char *inside = xformat("%s/.", path);
    if (access(path_shortcut(inside), X_OK) == 0)
        r->folder = wanted ? realpath(path, NULL) : xstrdup(SANDBOX_WORK);
    return r->folder || fail_errno(err, ERROR_IO, "cannot work in %s in the sandbox", path);
}

static bool prepare_build(run *r, error *err)
{
    guest *g = r->channel.guest;
    const char *key = run_text(r, "build_key");
    if (!key)
        return true;

    bool in_session = g->keep_ms > 0;
    r->build =
        in_session ? xformat(KEPT_BUILD_FOLDER "-%u", r->channel.id) : xstrdup(KEPT_BUILD_FOLDER);
    if (!in_session && text_equal(g->built, key))
        return true;
    r->compiling = run_text(r, "compile") != NULL;
    free(g->built);
    g->built = xstrdup(key);
    folder_remove(AT_FDCWD, r->build);
    return folder_make(r->build, 0700, err);
}

bool run_prepare(run *r, error *err)
{
    guest *g = r->channel.guest;
    scoped(strlist) added = {0};
    run_list(&added, r, "env");
    strlist_extend(&r->env, &g->env);
    strlist_merge(&r->env, &added);
    r->nursery = nursery_find(g, run_text(r, "boot"));
    if (tree_sink_written(r->inputs) > 0)
        changes_watch(&g->changes);
    r->usage.alone = g->keep_ms == 0;
    r->usage.first = r->usage.alone && !run_number(r, "reused");

    if (!choose_folder(r, err) || !prepare_build(r, err) ||
        (run_number(r, "proxy") && !proxy_listen(g, err)))
        return false;
    const char *file = run_text(r, "file");
    bytes code = fields_get(buffer_bytes(&r->fields), "code");
    return !file || source_place(&r->source, r->folder, file, code, r->channel.id / 2 + 2, err);
}

static void expand(strlist *out, const run *r, const char *name)
{
    scoped(strlist) words = {0};
    run_list(&words, r, name);
    strlist_each (word, &words) {
        autofree char *built = text_replace(word, "{build}", r->build ? r->build : "");
        strlist_adopt(out,
                      text_replace(built, "{file}", r->source.argument ? r->source.argument : ""));
    }
}

/* The last moment before the call's code, or its compiler, runs. */
static void begin(run *r, const child *waiting)
{
    guest *g = r->channel.guest;
    if (r->tag == 0)
        r->mark = changes_mark(&g->changes);
    r->tag = children_new_tag(&g->children);
    if (waiting)
        child_tag(waiting, r->tag);
    usage_start(&r->usage, g, waiting);
}

static bool start_plainly(run *r, error *err)
{
    scoped(strlist) argv = {0};
    expand(&argv, r, r->compiling ? "compile" : "run");
    if (!r->compiling)
        run_list(&argv, r, "arg");
    if (argv.count == 0)
        return fail(err, ERROR_PROTOCOL, "there is no program to run");

    begin(r, NULL);
    struct winsize size = {.ws_row = (unsigned short)run_number(r, "rows"),
                           .ws_col = (unsigned short)run_number(r, "columns")};
    program prog = {&argv, &r->env, r->folder, r->tag,
                    .terminal = size.ws_row > 0 && !r->compiling ? &size : NULL};
    r->child = child_start(&r->channel.guest->children, &prog, err);
    if (!r->child)
        return false;
    r->stdin_fd = take_fd(&r->child->streams[STDIN_FILENO]);
    if (r->compiling)
        close_fd(&r->stdin_fd);
    return true;
}

static void hand_over(run *r, const char *verb, const char *first_word, int stdin_fd)
{
    scoped(strlist) words = {0};
    strlist_add(&words, first_word);
    run_list(&words, r, "arg");
    r->child = r->interpreter->child;
    begin(r, r->child);
    interpreter_send(r->interpreter, verb, r->folder, &r->env, &words, stdin_fd);
}

static nursery_answer take_interpreter(interpreter **out, const run *r)
{
    guest *g = r->channel.guest;
    return nursery_take(out, g, r->nursery, g->keep_ms > 0 || run_number(r, "reused"));
}

static bool start_booted(run *r, error *err)
{
    nursery_answer answer = take_interpreter(&r->interpreter, r);
    if (answer == NURSERY_FAILED)
        return start_plainly(r, err);
    if (answer == NURSERY_READY) {
        hand_over(r, "run", r->source.argument, -1);
        r->stdin_fd = take_fd(&r->child->streams[STDIN_FILENO]);
    }
    return true;
}

/* Leaves `repl` NULL or not ready while there is more waiting to do. */
static bool find_repl(run *r, error *err)
{
    guest *g = r->channel.guest;
    nursery *n = r->nursery;
    if (n->repl) {
        interpreter_advance(g, n->repl);
        if (!n->repl->lost)
            return true;
        bool never_started = !n->repl->ready;
        interpreter_discard(g, &n->repl);
        if (never_started)
            return fail(err, ERROR_LANGUAGE,
                        "the REPL did not start; is %s in the session's image?",
                        fields_text(buffer_bytes(&n->boot), "argv"));
    }

    r->repl_reset = n->repl_existed || g->restored;
    if (run_number(r, "booted") && take_interpreter(&n->repl, r) != NURSERY_FAILED)
        return true;
    n->repl = interpreter_boot(g, buffer_bytes(&n->boot), &r->env, err);
    poller_again(&g->poller);
    return n->repl != NULL;
}

static bool start_cell(run *r, error *err)
{
    nursery *n = r->nursery;
    if (n->repl_busy)
        return true;
    if (!find_repl(r, err))
        return false;
    if (!n->repl || !n->repl->ready)
        return true;

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, ERROR_SANDBOX_BUSY, "cannot open the cell's stdin");
    r->stdin_fd = ends[1];
    fd_set_nonblocking(r->stdin_fd);
    close_fd(&n->repl->child->streams[STDIN_FILENO]);

    r->interpreter = n->repl;
    r->in_repl = n->repl_busy = n->repl_existed = true;
    hand_over(r, "cell", run_text(r, "code"), ends[0]);
    close(ends[0]);
    return true;
}

bool run_start(run *r, error *err)
{
    if (r->nursery && run_number(r, "repl"))
        return start_cell(r, err);
    if (r->nursery && run_number(r, "booted") && !r->compiling)
        return start_booted(r, err);
    return start_plainly(r, err);
}

void run_release_process(run *r)
{
    guest *g = r->channel.guest;
    close_fd(&r->stdin_fd);
    if (r->in_repl) {
        r->nursery->repl_busy = r->in_repl = false;
        if (r->interpreter->lost || !r->interpreter->ready)
            interpreter_discard(g, &r->nursery->repl);
        r->interpreter = NULL;
    } else if (r->interpreter) {
        interpreter_discard(g, &r->interpreter);
    } else if (r->child) {
        child_release(&g->children, r->child);
    }
    r->child = NULL;
}
