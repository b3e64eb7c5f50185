#include "cli/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/listing.h"
#include "base/result.h"
#include "cli/dry_run.h"
#include "cli/remarks.h"
#include "cli/terminal.h"
#include "client/approval_prompt.h"
#include "client/copy.h"
#include "client/interrupt.h"

#define AT(field) offsetof(launch, field)

const option launch_option_table[] = {
    {"file", 'f', OPTION_LIST, AT(files), "SRC[:DEST]", "copy a file or folder into /work"},
    {"out", 'o', OPTION_TEXT, AT(out), "DIR", "copy out what the run creates or changes"},
    {"here", 0, OPTION_FLAG, AT(here), NULL, "the same as -f . -o ."},
    {"cwd", 'w', OPTION_TEXT, AT(cwd), "PATH", "run in this folder of the sandbox"},
    {"session", 's', OPTION_TEXT, AT(session), "SESSION", "keep the sandbox for later calls"},
    {"json", 0, OPTION_FLAG, AT(json), NULL, "print one JSON result in place of the output"},
    {"dry-run", 0, OPTION_FLAG, AT(dry_run), NULL,
     "show the confinement and the verdict; run nothing"},
    {"no-daemon", 0, OPTION_FLAG, AT(no_daemon), NULL,
     "use no broker in the background, and no pool"},
    {0},
};

/* How much of the end of stderr is searched for the names of missing files. */
#define REMEMBERED (4 * KIB)

typedef struct {
    const launch *launch;
    buffer last_stderr;
    int write_errno; /* why output could not be passed on, or 0 */
} console;

static void launch_free(launch *l)
{
    sandbox_options_free(&l->sandbox);
    strlist_free(&l->files);
    strlist_free(&l->operands);
    cJSON_Delete(l->request);
    buffer_free(&l->source);
}

bool launch_copies_here(const launch *l)
{
    return l->here || strlist_has(&l->files, ".") || strlist_has(&l->files, "./");
}

static bool pass_output(void *context, int stream, bytes data)
{
    console *c = context;
    if (c->launch->on_terminal)
        terminal_make_raw();
    if (stream == STDERR_FILENO) {
        buffer_append(&c->last_stderr, data.data, data.size);
        if (c->last_stderr.size > REMEMBERED)
            buffer_consume(&c->last_stderr, c->last_stderr.size - REMEMBERED);
    }
    if (c->write_errno == 0 && !file_write_all(stream, data))
        c->write_errno = errno;
    return c->write_errno == 0;
}

static bool complete_request(launch *l, error *err)
{
    if (l->session)
        json_set(l->request, "session", cJSON_CreateString(l->session));
    if (l->cwd)
        json_set(l->request, "cwd", cJSON_CreateString(l->cwd));
    if (l->dry_run)
        json_set_bool(l->request, "dry_run", true);
    if (l->here && !strlist_has(&l->files, "."))
        strlist_add(&l->files, ".");
    if (l->here && !l->out)
        l->out = ".";
    return sandbox_options_apply(l->request, &l->sandbox, err);
}

static int conclude(const launch *l, cJSON *result, const console *c)
{
    /* As for any program whose reader has gone, such as one piped into `head`. */
    if (c->write_errno == EPIPE)
        return 128 + SIGPIPE;
    if (c->write_errno) {
        error err;
        errno = c->write_errno;
        fail_errno(&err, ERROR_IO, "cannot write the program's output");
        result_set_error(result, &err);
    }

    /* Under --json no stderr has passed by. That reader may be a model, whose code must not learn
     * from a notice which files the host has. */
    if (!launch_copies_here(l))
        remark_on_missing_files(result, buffer_bytes(&c->last_stderr), l->script);
    if (!l->out && !l->session && !l->json)
        remark_on_discarded_files(result);
    if (json_get(result, "dry_run") && !l->json)
        dry_run_print(result);
    if (json_string(result, "value") && !l->json)
        printf("%s\n", json_string(result, "value"));
    return remarks_conclude(result, l->json);
}

/* Its end is then known at once, which saves a trip to the sandbox. */
static bool stdin_is_null(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISCHR(status.st_mode) &&
           status.st_rdev == makedev(1, 3);
}

static int perform(launch *l, tree_source *inputs, tree_sink *outputs, error *err)
{
    console c = {.launch = l};
    client_call call = {
        .request = l->request,
        .code = buffer_bytes(&l->source),
        .inputs = inputs,
        .outputs = outputs,
        .relay_stdin = !l->stdin_used && !stdin_is_null(),
        .cancel_fd = interrupt_watch(),
        .resize_fd = l->on_terminal ? terminal_watch_size() : 0,
        .context = &c,
        .on_output = l->json ? NULL : pass_output,
        .on_notice = client_say_notice,
        .on_approval = approval_prompt_is_possible() ? approval_prompt : NULL,
    };
    /* In the background, reading the terminal is then an end of input, not a stop. */
    signal(SIGTTIN, SIG_IGN);

    owned(client) *broker = client_connect(l->no_daemon ? BROKER_PRIVATE : BROKER_SHARED, err);
    owned(cJSON) *result = broker ? client_perform(broker, &call) : result_from_error(err);
    terminal_restore();
    if (outputs)
        remark_on_outputs(result, outputs);
    int exit_code = conclude(l, result, &c);
    buffer_free(&c.last_stderr);
    return exit_code;
}

int launch_main(char **argv, const command_line *line, bool (*prepare)(launch *l, error *err))
{
    scoped(launch) l = {.request = client_request("run")};
    error err;
    if (!options_parse(&l, &l.operands, line, argv, &err) || !prepare(&l, &err) ||
        !complete_request(&l, &err))
        return listing_fail(&err, l.json);

    owned(tree_source) *inputs = l.files.count > 0 ? tree_source_new() : NULL;
    strlist_each (argument, &l.files)
        if (!copy_add_argument(inputs, argument, &err))
            return listing_fail(&err, l.json);
    if (l.out && !copy_check_destination(l.out, &err))
        return listing_fail(&err, l.json);
    owned(tree_sink) *outputs = l.out ? tree_sink_new_guarded(l.out, NULL) : NULL;
    return perform(&l, inputs, outputs, &err);
}
