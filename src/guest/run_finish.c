#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/resources.h"
#include "guest/regular_file.h"
#include "guest/run.h"
#include "wire/fields.h"

static void put_ending(buffer *out, const run *r)
{
    int status = r->child->status;
    if (!r->child->exited) {
        /* A cell's answer: "done", its exit code and perhaps its value. */
        const strlist *answer = &r->interpreter->answer;
        fields_put_text(out, "exit_code", answer->count > 1 ? answer->items[1] : "1");
        fields_put_text(out, "value", answer->count > 2 ? answer->items[2] : NULL);
    } else if (WIFSIGNALED(status)) {
        fields_put_number(out, "signal", (uint64_t)WTERMSIG(status));
    } else {
        fields_put_number(out, "exit_code", (uint64_t)WEXITSTATUS(status));
    }
}

void run_report_exit(run *r)
{
    scoped(buffer) fields = {0};
    put_ending(&fields, r);
    fields_put_number(&fields, "timed_out", r->timed_out && !r->cancelled);
    fields_put_number(&fields, "compiling", r->compiling);
    fields_put_number(&fields, "repl_reset", r->repl_reset || (r->in_repl && r->child->exited));
    usage_report(&fields, &r->usage, r->channel.guest, r->child);
    channel_send(&r->channel, FRAME_EXITED, buffer_bytes(&fields));
}

static void put_content(buffer *out, run *r, const char *path, size_t size)
{
    scoped(strlist) patterns = {0};
    fields_list(&patterns, buffer_bytes(&r->fields), "inline");
    if (size > WIRE_MOST_INLINE || r->inlined + size > run_number(r, "most_inline") ||
        !strlist_matches(&patterns, path))
        return;

    scoped(buffer) content = {0};
    if (read_regular_file(&content, path, size)) {
        fields_put(out, "content", buffer_bytes(&content));
        r->inlined += content.size;
    }
}

bool run_list_files(run *r)
{
    for (; r->listed < r->changed.count && r->listed < run_number(r, "most_files"); r->listed++) {
        if (!channel_has_room(&r->channel))
            return false;
        const char *name = r->changed.items[r->listed];
        autofree char *path = path_join(SANDBOX_WORK, name);
        struct stat status;
        if (lstat(path_shortcut(path), &status) < 0)
            continue;

        scoped(buffer) fields = {0};
        fields_put_text(&fields, "path", name);
        fields_put_number(&fields, "size", (uint64_t)status.st_size);
        fields_put_number(&fields, "total", r->changed.count);
        if (S_ISREG(status.st_mode))
            put_content(&fields, r, path, (size_t)status.st_size);
        channel_send(&r->channel, FRAME_CHANGED, buffer_bytes(&fields));
    }
    return true;
}
