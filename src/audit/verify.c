#include "audit/verify.h"

#include <inttypes.h>
#include <sys/param.h>

#include "audit/reader.h"
#include "base/text.h"

typedef struct {
    const verify_options *options;
    const log_view *view;
    verification *result;
    bool anchored;
    bool broken; /* as opposed to unreadable */
} verifier;

static bool check_place(const verifier *v, const record_frame *frame, error *err)
{
    uint64_t seq = frame->link.seq;
    const chain_link *last = &v->result->last;
    if (v->result->records == 0 && seq > 1)
        return seq <= v->options->from ||
               fail(err, ERROR_AUDIT,
                    "the records before %" PRIu64 " are missing; if they were archived, verify "
                    "with --from %" PRIu64,
                    seq, seq);
    if (seq != last->seq + 1)
        return fail(err, ERROR_AUDIT,
                    "record %" PRIu64 " follows record %" PRIu64
                    ": records were removed, repeated or moved",
                    seq, last->seq);
    return text_equal(frame->prev.hex, last->hash.hex) ||
           fail(err, ERROR_AUDIT,
                "record %" PRIu64 " does not chain to the one before it: one of "
                "them was replaced",
                seq);
}

static bool check_record(verifier *v, bytes line, error *err)
{
    record_frame frame;
    if (!record_read_frame(&frame, line))
        return fail(err, ERROR_AUDIT, "this line is not a record");
    if (!record_is_intact(&frame, line))
        return fail(err, ERROR_AUDIT, "record %" PRIu64 " was edited: it does not match its hash",
                    frame.link.seq);
    if (!check_place(v, &frame, err))
        return false;

    const chain_link *head = &v->view->head.link;
    if (frame.link.seq == head->seq && !text_equal(frame.link.hash.hex, head->hash.hex))
        return fail(err, ERROR_AUDIT,
                    "record %" PRIu64 " is not the one that the head names: the "
                    "log was rewritten",
                    head->seq);
    v->anchored |= text_equal(frame.link.hash.hex, v->options->anchor);
    v->result->last = frame.link;
    v->result->records++;
    return true;
}

static bool check_line(void *context, const log_line *line, error *err)
{
    verifier *v = context;
    v->broken = !check_record(v, line->text, err);
    return !v->broken || fail_context(err, "%s:%" PRIu64, line->path, line->number);
}

static bool check_end(const verifier *v, error *err)
{
    const verification *result = v->result;
    uint64_t written = v->view->head.link.seq;
    uint64_t first_missing = MAX(result->last.seq + 1, v->options->from);
    if (first_missing <= written)
        return fail(err, ERROR_AUDIT,
                    "records %" PRIu64 " to %" PRIu64 " are missing: the log's end was cut off",
                    first_missing, written);
    if (result->records > 0 && !v->view->has_head)
        return fail(err, ERROR_AUDIT,
                    "the file \"" STORE_HEAD "\" is missing or damaged, so the log's end may have "
                    "been cut off");
    return v->anchored || !v->options->anchor ||
           fail(err, ERROR_AUDIT, "no record has the anchor's hash: the log was cut or rewritten");
}

bool audit_verify(verification *out, const char *folder, const verify_options *options, error *err)
{
    scoped(log_view) s = LOG_VIEW_EMPTY;
    verifier v = {.options = options, .view = &s, .result = out};
    *out = (verification){.last = chain_origin()};
    if (!log_view_take(&s, folder, err))
        return false;
    if (!log_view_read(&s, check_line, &v, err) && !v.broken)
        return false;
    if (v.broken || !check_end(&v, err))
        snprintf(out->problem, sizeof out->problem, "%s", err->message);
    return true;
}
