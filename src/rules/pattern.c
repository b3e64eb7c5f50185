#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"
#include "rules/rules.h"

DEFINE_OWNED(pcre2_match_data, pcre2_match_data_free)
DEFINE_OWNED(pcre2_match_context, pcre2_match_context_free)
DEFINE_OWNED(pcre2_compile_context, pcre2_compile_context_free)

enum {
    STEPS_TO_START = 4 * 1000 * 1000,
    STEPS_PER_BYTE = 16,
    BYTES_PER_STEP = 16, /* running over text is cheaper than trying an item of the pattern */
    MOST_HEAP_KIB = 64 * 1024,
};

typedef struct {
    uint32_t options, newline;
} syntax;

static const syntax rule_syntax = {PCRE2_MULTILINE | PCRE2_NEVER_UTF, PCRE2_NEWLINE_ANYCRLF};
/* As close to ECMAScript as PCRE2 comes. */
static const syntax schema_syntax = {PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX,
                                     PCRE2_NEWLINE_LF};

/* Profiles and skills are read anew for each call, but their patterns are compiled once and kept.
 */
typedef struct compiled {
    struct compiled *next;
    const syntax *syntax;
    char *pattern;
    pcre2_code *code;
} compiled;

static compiled *cache;
static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;

static const pcre2_code *compile(const syntax *s, const char *pattern, error *err)
{
    LOCKED(&cache_mutex);
    for (const compiled *entry = cache; entry; entry = entry->next)
        if (entry->syntax == s && text_equal(entry->pattern, pattern))
            return entry->code;

    owned(pcre2_compile_context) *context = pcre2_compile_context_create(NULL);
    if (!context)
        abort();
    pcre2_set_newline(context, s->newline);
    int problem;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     s->options | PCRE2_AUTO_CALLOUT, &problem, &offset, context);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(problem, message, sizeof message);
        fail(err, ERROR_PROFILE, "the pattern '%.200s' is not valid PCRE2: %s at offset %zu",
             pattern, (const char *)message, offset);
        return NULL;
    }

    compiled *entry = NEW(compiled);
    *entry = (compiled){cache, s, xstrdup(pattern), code};
    cache = entry;
    return code;
}

bool rules_validate_pattern(const char *pattern, error *err)
{
    return compile(&rule_syntax, pattern, err) != NULL;
}

bool rules_is_schema_pattern(const char *pattern)
{
    error ignored;
    return compile(&schema_syntax, pattern, &ignored) != NULL;
}

typedef struct {
    size_t steps_left;
    size_t position;
} budget;

/* PCRE2's own match limit starts afresh at each position of the text, so `a.*b` would still take
 * quadratic time. This runs before each item of the pattern and counts the whole search. */
static int spend(pcre2_callout_block *block, void *data)
{
    budget *b = data;
    size_t now = block->current_position;
    size_t cost = 1 + (now > b->position ? now - b->position : 0) / BYTES_PER_STEP;
    if (cost > b->steps_left)
        return PCRE2_ERROR_MATCHLIMIT;
    *b = (budget){b->steps_left - cost, now};
    return 0;
}

static bool search(const char **found, const syntax *s, const char *pattern, bytes text, error *err)
{
    const pcre2_code *code = compile(s, pattern, err);
    if (!code)
        return false;

    owned(pcre2_match_data) *match = pcre2_match_data_create(1, NULL);
    owned(pcre2_match_context) *context = pcre2_match_context_create(NULL);
    if (!match || !context)
        abort();
    budget b = {.steps_left = STEPS_TO_START + STEPS_PER_BYTE * text.size};
    pcre2_set_callout(context, spend, &b);
    pcre2_set_match_limit(context, UINT32_MAX);
    pcre2_set_heap_limit(context, MOST_HEAP_KIB);

    const char *subject = text.size ? text.data : "";
    int result = pcre2_match(code, (PCRE2_SPTR)subject, text.size, 0, 0, match, context);
    *found = result >= 0 ? subject + pcre2_get_startchar(match) : NULL;
    return result >= 0 || result == PCRE2_ERROR_NOMATCH ||
           fail(err, ERROR_PROFILE,
                "the pattern '%.200s' is too costly to match against this code, so nothing ran; "
                "bound its repeats, as in .{0,200} for .*",
                pattern);
}

bool rules_search(const char **found, const char *pattern, bytes text, error *err)
{
    return search(found, &rule_syntax, pattern, text, err);
}

bool rules_fits_schema_pattern(const char *pattern, const char *text)
{
    const char *found;
    error ignored;
    return search(&found, &schema_syntax, pattern, bytes_of(text), &ignored) && found;
}
