#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/listing.h"
#include "base/result.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/remarks.h"
#include "client/client.h"
#include "client/copy.h"
#include "client/interrupt.h"
#include "client/sandbox_options.h"

typedef struct {
    sandbox_options sandbox;
    bool json;
    strlist operands;
    const char *first, *second; /* the operands after the session's name; NULL if not given */
    client_call call;
    error err;
} invocation;

static const option json_option[] = {
    {"json", 0, OPTION_FLAG, offsetof(invocation, json), NULL, "print JSON"},
    {0},
};

static void invocation_free(invocation *i)
{
    sandbox_options_free(&i->sandbox);
    strlist_free(&i->operands);
    cJSON_Delete(i->call.request);
    tree_source_disown(&i->call.inputs);
    tree_sink_disown(&i->call.outputs);
}

static bool begin(invocation *i, const char *op, const command_line *line, char **argv,
                  size_t least, size_t most)
{
    i->call = (client_call){client_request(op), .cancel_fd = interrupt_watch(),
                            .on_notice = client_say_notice};
    if (!options_parse(i, &i->operands, line, argv, &i->err))
        return false;
    size_t count = i->operands.count;
    if (count < least || count > most)
        return fail(&i->err, ERROR_USAGE, "usage: ctrun %s", line->usage);
    if (count > 0)
        json_set(i->call.request, "session", cJSON_CreateString(i->operands.items[0]));
    i->first = count > 1 ? i->operands.items[1] : NULL;
    i->second = count > 2 ? i->operands.items[2] : NULL;
    return sandbox_options_apply(i->call.request, &i->sandbox, &i->err);
}

static int refuse(const invocation *i)
{
    return listing_fail(&i->err, i->json);
}

static int finish(const invocation *i)
{
    owned(cJSON) *result = client_perform_once(&i->call);
    return remarks_conclude(result, i->json);
}

static int list(char **argv)
{
    static const command_line line = {"session ls [--json]", "Lists your sessions, live and saved.",
                                      .options = {json_option}};
    static const column columns[] = {
        {"NAME", "name", COLUMN_PLAIN},           {"STATE", "state", COLUMN_PLAIN},
        {"PROFILE", "profile", COLUMN_PLAIN},     {"SIZE", "disk_bytes", COLUMN_SIZE},
        {"LAST USED", "last_used", COLUMN_PLAIN}, {0},
    };
    scoped(invocation) i = {0};
    if (!begin(&i, "session.ls", &line, argv, 0, 0))
        return refuse(&i);
    owned(cJSON) *result = client_perform_once(&i.call);
    if (!result_check(result, &i.err))
        return refuse(&i);
    listing_print(json_get(result, "sessions"), columns, i.json);
    return remarks_conclude(result, false);
}

static int remove_session(char **argv)
{
    static const command_line line = {
        "session rm SESSION", "Ends a session's programs and deletes its files, saved ones too.",
        .options = {json_option}};
    scoped(invocation) i = {0};
    return begin(&i, "session.rm", &line, argv, 1, 1) ? finish(&i) : refuse(&i);
}

static int put(char **argv)
{
    static const command_line line = {
        "session put [OPTIONS] SESSION SRC [PATH]",
        "Copies a file, a folder or stdin (-) into a session, which is created if need be.\n"
        "PATH is relative to /work; one that ends in / is a folder to put SRC in.",
        "ctrun session put alice sales.csv\ndate | ctrun session put alice - notes/today.txt",
        .options = {sandbox_option_table, json_option},
    };
    scoped(invocation) i = {0};
    if (!begin(&i, "put", &line, argv, 2, 3))
        return refuse(&i);

    i.call.inputs = tree_source_new();
    if (!text_equal(i.first, "-"))
        return copy_add(i.call.inputs, i.first, i.second, &i.err) ? finish(&i) : refuse(&i);
    if (!i.second || !*i.second) {
        fail(&i.err, ERROR_USAGE, "stdin needs a name in the session; give PATH");
        return refuse(&i);
    }
    tree_source_add_stream(i.call.inputs, i.second, dup(STDIN_FILENO));
    return finish(&i);
}

/* As for cp: into DEST if that is a folder, and else under that name. */
static bool aim_at_host(invocation *i)
{
    const char *destination = i->second ? i->second : ".";
    struct stat status;
    bool into = text_ends_with(destination, "/") ||
                (stat(destination, &status) == 0 && S_ISDIR(status.st_mode));
    autofree char *copy = xstrdup(destination),
                  *name = copy_last_name(into ? i->first : destination);
    const char *folder = into ? destination : dirname(copy);

    /* "." has no name of its own, so its contents are what is copied. */
    const char *only = tree_path_is_clean(name) ? name : NULL;
    if (only)
        json_set(i->call.request, "as", cJSON_CreateString(only));
    i->call.outputs = tree_sink_new_guarded(folder, only);
    return copy_check_destination(folder, &i->err);
}

static int get(char **argv)
{
    static const command_line line = {
        "session get [--json] SESSION PATH [DEST]",
        "Copies a file or a folder out of a session, into the current folder unless DEST is\n"
        "given. PATH is relative to /work. A DEST of - is stdout; JSON then goes to stderr.",
        "ctrun session get alice chart.png\nctrun session get alice report.txt -\n"
        "ctrun session get alice . backup/",
        .options = {json_option},
    };
    scoped(invocation) i = {0};
    if (!begin(&i, "get", &line, argv, 2, 3))
        return refuse(&i);
    json_set(i.call.request, "path", cJSON_CreateString(i.first));
    bool to_stdout = text_equal(i.second, "-");
    autoclose int content = to_stdout ? dup(STDOUT_FILENO) : -1;
    if (to_stdout) {
        json_set_text(i.call.request, "as", "stdout");
        json_set_bool(i.call.request, "file_only", true);
        i.call.outputs = tree_sink_new_stream(content);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    } else if (!aim_at_host(&i)) {
        return refuse(&i);
    }

    owned(cJSON) *result = client_perform_once(&i.call);
    const strlist *refused = tree_sink_refused(i.call.outputs);
    if (refused->count > 0 && tree_sink_written(i.call.outputs) == 0) {
        fail(&i.err, ERROR_UNSAFE_FILE, "did not copy %s", refused->items[0]);
        return refuse(&i);
    }
    remark_on_outputs(result, i.call.outputs);
    return remarks_conclude(result, i.json);
}

typedef struct {
    int fd, write_errno;
} archive_output;

static bool write_archive(void *context, int stream, bytes data)
{
    (void)stream;
    archive_output *out = context;
    if (out->write_errno == 0 && !file_write_all(out->fd, data))
        out->write_errno = errno;
    return out->write_errno == 0;
}

static int save(char **argv)
{
    static const command_line line = {
        "session save SESSION FILE",
        "Writes a session's /work as a plain tar file. A FILE of - is stdout.",
        "ctrun session save alice alice.tar", .options = {json_option}};
    scoped(invocation) i = {0};
    scoped(file_draft) draft = {0};
    if (!begin(&i, "session.save", &line, argv, 2, 2))
        return refuse(&i);
    struct stat status;
    bool to_stdout = text_equal(i.first, "-");
    if (to_stdout ? i.json : stat(i.first, &status) == 0 && !S_ISREG(status.st_mode)) {
        fail(&i.err, ERROR_USAGE, "cannot save to %s; give a regular file, or - without --json",
             i.first);
        return refuse(&i);
    }
    if (!to_stdout && !file_draft_open(&draft, i.first, &i.err))
        return refuse(&i);

    archive_output out = {.fd = to_stdout ? STDOUT_FILENO : draft.fd};
    i.call.context = &out;
    i.call.on_output = write_archive;
    owned(cJSON) *result = client_perform_once(&i.call);
    errno = out.write_errno;
    bool written = errno == 0 || fail_errno(&i.err, ERROR_IO, "cannot write %s", i.first);
    if (!written ||
        (result_check(result, &i.err) && !to_stdout && !file_draft_commit(&draft, &i.err)))
        return refuse(&i);
    return remarks_conclude(result, i.json);
}

static int load(char **argv)
{
    static const command_line line = {
        "session load [OPTIONS] SESSION FILE",
        "Unpacks an uncompressed tar file into a session's /work. The session is created if\n"
        "need be; files that the archive does not name stay. A FILE of - is stdin.",
        "ctrun session load bob alice.tar", .options = {sandbox_option_table, json_option}};
    scoped(invocation) i = {0};
    if (!begin(&i, "session.load", &line, argv, 2, 2))
        return refuse(&i);
    autoclose int fd =
        text_equal(i.first, "-") ? dup(STDIN_FILENO) : open(i.first, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &(char){0}, 0) < 0) {
        fail_errno(&i.err, ERROR_IO, "cannot read %s", i.first);
        return refuse(&i);
    }
    i.call.relay_stdin = true;
    i.call.stdin_fd = fd;
    return finish(&i);
}

int command_session(char **argv)
{
    static const subcommand commands[] = {
        {"ls", list, "list your sessions"},
        {"rm", remove_session, "remove a session and its files"},
        {"put", put, "copy into a session"},
        {"get", get, "copy out of a session"},
        {"save", save, "write a session's files as a tar file"},
        {"load", load, "unpack a tar file into a session"},
        {0},
    };
    return subcommand_run("ctrun session", commands, NULL, argv);
}
