#include "audit/mask.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

DEFINE_OWNED(pcre2_match_data, pcre2_match_data_free)

enum {
    /* Only this much of a text can show, so the cost does not grow with the code. Patterns look
     * further, to know a secret that starts in the window by what follows. */
    WINDOW = 600,
    LOOKAHEAD = 200,
    /* A shorter value, such as "1", is masked only where it is a word of its own. */
    LONG_VALUE = 4,
};

#define SECRET_NAME "(?:secret|token|passw(?:or)?d|passphrase|credential|[_-]key|apikey|_pwd|_pass)"
/* Masks a quoted value up to its own closing quote, or else a bare word. */
#define VALUE "(?:[rbf]?(\"{3}|'{3}|[\"'`])\\K(?:\\\\.|(?!\\1).)*+|\\K[^\\s\"'`;&]++)"

/* What follows \K is masked. */
static const char *const patterns[] = {
    /* API_KEY=..., "password": "...", token: str = "...", --password ... */
    "(?is)(?:" SECRET_NAME "[\\w-]{0,40}+|\\b(?:key|pwd|pass|auth)(?=\\W{1,6}[rbf]?[\"']))"
    "(?:\\\\?[\"'])?\\]?(?:: *\\w+(?= *= ))? *(?:[:=]=?=?>?|(?<=[\"']),) *\\\\?" VALUE,
    "(?is)--[\\w-]{0,40}" SECRET_NAME " +" VALUE,
    "(?i)\\b(?:bearer|basic) +\\K[\\w.~+/=-]{6,}",
    "(?i)\\b(?:authorization|cookie)[\"']?: *[\"']?\\K[^\"'\\n]+",
    /* A password in a URL, and curl's -u. */
    "(?:://[^\\s/:@]*+:\\K[^\\s/]+(?=@|\\z)| (?:-u|--user)[ =]?[\"']?[^\\s:]++:\\K[^\\s\"']+)",
    "(?s)PRIVATE KEY-----\\K.+?(?=-----END|\\z)",
    /* Tokens that their issuers mark, and any long run of letters and digits. */
    "\\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|A[KS]IA|AIza|hf_|npm_|"
    "pypi-|eyJ)[\\w.+/=-]{12,}",
    "(?<![\\w+])(?=[\\w+]{32})(?=[\\w+]*\\d)(?=[\\w+]*[A-Za-z])[\\w+/=-]+",
};

static pcre2_code *compiled[COUNT(patterns)];

static void compile_patterns(void)
{
    for (size_t i = 0; i < COUNT(patterns); i++) {
        int problem;
        size_t offset;
        compiled[i] = pcre2_compile((PCRE2_SPTR)patterns[i], PCRE2_ZERO_TERMINATED, 0, &problem,
                                    &offset, NULL);
        if (!compiled[i])
            abort();
        /* Where the system forbids it, PCRE2 interprets the pattern. */
        pcre2_jit_compile(compiled[i], PCRE2_JIT_COMPLETE);
    }
}

static void hide(bool hidden[WINDOW], size_t from, size_t to)
{
    for (size_t i = from; i < MIN(to, WINDOW); i++)
        hidden[i] = true;
}

static void hide_patterns(bool hidden[WINDOW], bytes text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_patterns);
    owned(pcre2_match_data) *match = pcre2_match_data_create(2, NULL);
    if (!match)
        abort();

    const size_t *span = pcre2_get_ovector_pointer(match);
    size_t size = MIN(text.size, WINDOW + LOOKAHEAD);
    for (size_t i = 0; i < COUNT(patterns); i++) {
        for (size_t at = 0; at < size; at = MAX(span[1], at + 1)) {
            int result = pcre2_match(compiled[i], (PCRE2_SPTR)text.data, size, at, 0, match, NULL);
            if (result < 0) {
                /* What could not be searched is not shown. */
                hide(hidden, at, result == PCRE2_ERROR_NOMATCH ? at : size);
                break;
            }
            hide(hidden, span[0], span[1]);
        }
    }
}

static bool is_word_at(bytes text, size_t at)
{
    return at < text.size && isalnum((unsigned char)text.data[at]);
}

static void hide_value(bool hidden[WINDOW], bytes text, bytes value)
{
    const char *end = text.data + MIN(text.size, WINDOW + value.size);
    for (const char *found = text.data;
         (found = memmem(found, (size_t)(end - found), value.data, value.size)); found++) {
        size_t from = (size_t)(found - text.data), to = from + value.size;
        bool within_word = (from > 0 && is_word_at(text, from - 1)) || is_word_at(text, to);
        if (value.size >= LONG_VALUE || !within_word)
            hide(hidden, from, to);
    }
}

static void hide_secrets(bool hidden[WINDOW], bytes text, const strlist *variables)
{
    hide_patterns(hidden, text);
    for (size_t i = 0; variables && i < variables->count; i++) {
        const char *equals = strchr(variables->items[i], '=');
        if (equals && equals[1])
            hide_value(hidden, text, bytes_of(equals + 1));
    }
}

/* In a command line, a word's own quotes are written '\'', which would throw the search off. So it
 * is made again on the text with plain quotes. */
static void hide_quoted_secrets(bool hidden[WINDOW], bytes text, const strlist *variables)
{
    static const char quote[] = "'\\''";
    if (!memmem(text.data, MIN(text.size, WINDOW + LOOKAHEAD), quote, strlen(quote)))
        return;
    autofree char *quoted = xstrndup(text.data, strnlen(text.data, text.size));
    autofree char *plain = text_replace(quoted, quote, "'");
    bool hidden_in_plain[WINDOW] = {0};
    hide_secrets(hidden_in_plain, bytes_of(plain), variables);
    for (size_t at = 0, i = 0; at < WINDOW && quoted[at]; i++) {
        size_t next = at + (text_starts_with(quoted + at, quote) ? strlen(quote) : 1);
        hide(hidden, at, hidden_in_plain[i] ? next : at);
        at = next;
    }
}

static void cut(char *text, size_t characters)
{
    for (; *text; text++) {
        if ((*text & 0xc0) != 0x80 && characters-- == 0) {
            *text = '\0';
            return;
        }
    }
}

char *mask_and_cut(bytes text, const strlist *variables, size_t characters)
{
    if (text.size == 0)
        return xstrdup("");
    bool hidden[WINDOW] = {0};
    hide_secrets(hidden, text, variables);
    hide_quoted_secrets(hidden, text, variables);

    scoped(buffer) shown = {0};
    for (size_t from = 0, to = 0; from < MIN(text.size, WINDOW); from = to) {
        while (to < MIN(text.size, WINDOW) && hidden[to] == hidden[from])
            to++;
        if (hidden[from])
            buffer_append_text(&shown, "***");
        else
            buffer_append(&shown, text.data + from, to - from);
    }
    char *plain = text_make_plain(buffer_bytes(&shown));
    cut(plain, characters);
    return plain;
}
