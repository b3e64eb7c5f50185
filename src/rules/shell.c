/* Splits shell code into commands and their words. It follows POSIX and Bash as far as is needed to
 * tell a command from a string, a comment, a pattern or a here-document, and builds no tree. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "rules/scanner.h"

typedef struct {
    scanner *scanner;
    const char *at, *end;
    const char *after_documents; /* where the next line starts, past this one's here-documents */
} reader;

typedef enum {
    EXPECT_COMMAND,
    EXPECT_ARGUMENT,
    EXPECT_FUNCTION_NAME,
    EXPECT_CASE_IN,
    EXPECT_CASE_PATTERN,
    EXPECT_TEST_END, /* within [[ ]], operators are not the shell's */
} expectation;

/* A list of commands, as far as it has been read. */
typedef struct {
    expectation expect;
    buffer words;      /* of the current command */
    const char *start; /* of that command */
    flow io;
    bool fed_download;    /* the list's own input */
    bool prints_download; /* and its output */
} list;

static bool read_list(reader *r, bool nested, bool fed_download);
static void read_word(reader *r, buffer *out);

static bool has_more(const reader *r)
{
    return r->at < r->end && !r->scanner->over_limit;
}

static bool next_among(const reader *r, const char *characters)
{
    return r->at < r->end && *r->at && strchr(characters, *r->at);
}

static inline bool next_is(const reader *r, const char *text)
{
    if (r->at == r->end || *r->at != *text)
        return false;
    size_t size = strlen(text);
    return (size_t)(r->end - r->at) >= size && memcmp(r->at, text, size) == 0;
}

static inline bool accept(reader *r, const char *text)
{
    bool found = next_is(r, text);
    r->at += found ? strlen(text) : 0;
    return found;
}

static bool accept_continuation(reader *r)
{
    return accept(r, "\\\n") || accept(r, "\\\r\n");
}

static void skip_blanks(reader *r)
{
    while (accept(r, " ") || accept(r, "\t") || accept(r, "\r") || accept_continuation(r))
        continue;
}

static const char *line_end(const reader *r, const char *from)
{
    const char *newline = memchr(from, '\n', (size_t)(r->end - from));
    return newline ? newline : r->end;
}

/* Shells drop a NUL. */
static void copy_character(reader *r, buffer *out)
{
    if (r->at < r->end && *r->at++)
        buffer_append(out, r->at - 1, 1);
}

/* Most of a script is letters, which need none of the tests that other characters do. */
static bool copy_letters(reader *r, buffer *out)
{
    const char *start = r->at;
    while (r->at < r->end && isalnum((unsigned char)*r->at))
        r->at++;
    if (r->at > start)
        buffer_append(out, start, (size_t)(r->at - start));
    return r->at > start;
}

/* Words */

static void read_substitution(reader *r, buffer *out, bool nested)
{
    if (!scanner_enter(r->scanner))
        return;
    buffer_append_text(out, read_list(r, nested, false) ? DOWNLOADED : UNKNOWN);
    scanner_leave(r->scanner);
}

static void read_backquotes(reader *r, buffer *out)
{
    scoped(buffer) code = {0};
    while (has_more(r) && !accept(r, "`")) {
        if (accept(r, "\\") && !next_among(r, "`\\$"))
            buffer_append_text(&code, "\\");
        copy_character(r, &code);
    }
    const char *text = buffer_text(&code);
    read_substitution(&(reader){r->scanner, text, text + code.size, text}, out, false);
}

static void read_single_quotes(reader *r, buffer *out, bool escapes)
{
    while (has_more(r) && !accept(r, "'")) {
        if (escapes && accept(r, "\\") && accept(r, "n"))
            buffer_append_text(out, "\n");
        else
            copy_character(r, out);
    }
}

static bool read_expansion(reader *r, buffer *out);

/* Text in which only expansions count: up to `closer`, or to the end if that is NULL. */
static void read_expanded(reader *r, buffer *out, const char *closer)
{
    while (has_more(r) && !(closer && accept(r, closer))) {
        if (copy_letters(r, out) || accept_continuation(r) || read_expansion(r, out))
            continue;
        if (accept(r, "\\") && !next_among(r, "$`\"\\"))
            buffer_append_text(out, "\\");
        copy_character(r, out);
    }
}

/* Reads a run of letters, one other character, or one whole quotation or expansion. */
static void read_word_part(reader *r, buffer *out)
{
    if (copy_letters(r, out))
        return;
    if (accept(r, "'")) {
        read_single_quotes(r, out, false);
    } else if (accept(r, "$'")) {
        read_single_quotes(r, out, true);
    } else if (accept(r, "\"") || accept(r, "$\"")) {
        read_expanded(r, out, "\"");
    } else if (!accept_continuation(r) && !read_expansion(r, out)) {
        accept(r, "\\");
        copy_character(r, out);
    }
}

/* Steps over what is no command itself but may hold substitutions: ${...}, arithmetic, an array.
 * The first of `brackets` has been read. */
static void skip_group(reader *r, const char brackets[2])
{
    if (!scanner_enter(r->scanner))
        return;
    scoped(buffer) ignored = {0};
    bool in_braces = brackets[0] == '{';
    for (size_t open = 1; open > 0 && has_more(r);) {
        open += *r->at == brackets[0] && !in_braces;
        open -= *r->at == brackets[1];
        if (*r->at == '#' && !in_braces && isspace((unsigned char)r->at[-1]))
            r->at = line_end(r, r->at);
        else
            read_word_part(r, &ignored);
    }
    scanner_leave(r->scanner);
}

/* A plain $name is left in the word as it is. */
static bool read_expansion(reader *r, buffer *out)
{
    if (accept(r, "`")) {
        read_backquotes(r, out);
    } else if (accept(r, DOWNLOADED)) {
        buffer_append_text(out, DOWNLOADED);
    } else if (accept(r, "${")) {
        skip_group(r, "{}");
        buffer_append_text(out, UNKNOWN);
    } else if (!accept(r, "$(")) {
        return false;
    } else if (next_is(r, "(")) {
        skip_group(r, "()");
        buffer_append_text(out, UNKNOWN);
    } else {
        read_substitution(r, out, true);
    }
    return true;
}

static void read_word(reader *r, buffer *out)
{
    if (accept(r, "<(") || accept(r, ">("))
        read_substitution(r, out, true);
    const char *start = r->at;
    while (has_more(r)) {
        /* An array, a=(b c), or an extended pattern, *.@(b|c). */
        if (r->at > start && *r->at == '(' && strchr("=@?*+", r->at[-1]) && accept(r, "("))
            skip_group(r, "()");
        else if (next_among(r, " \t\r\n;&|()<>"))
            break;
        else
            read_word_part(r, out);
    }
}

/* Redirections */

/* The body is read ahead of the rest of the line, so that its command has it as input. */
static bytes find_document(reader *r, bytes delimiter, bool indented)
{
    const char *line = r->after_documents;
    if (line <= r->at) {
        line = line_end(r, r->at);
        while (line < r->end && line[-1] == '\\')
            line = line_end(r, line + 1);
        line += line < r->end;
    }
    for (const char *body = line;; line = r->after_documents) {
        const char *first = line, *last = line_end(r, line);
        r->after_documents = last + (last < r->end);
        while (indented && first < last && *first == '\t')
            first++;
        last -= last > first && last[-1] == '\r';
        if (line == r->end || bytes_equal((bytes){first, (size_t)(last - first)}, delimiter))
            return (bytes){body, (size_t)(line - body)};
    }
}

static void read_document(reader *r, buffer *out)
{
    bool indented = accept(r, "-");
    skip_blanks(r);
    const char *start = r->at;
    scoped(buffer) delimiter = {0};
    read_word(r, &delimiter);
    bool quoted = (size_t)(r->at - start) != delimiter.size;

    bytes body = find_document(r, buffer_bytes(&delimiter), indented);
    if (quoted)
        buffer_append(out, body.data, body.size);
    else if (scanner_spend(r->scanner, body.size))
        read_expanded(&(reader){r->scanner, body.data, body.data + body.size, body.data}, out,
                      NULL);
}

static bool read_redirection(reader *r, flow *io)
{
    if (next_is(r, "<(") || next_is(r, ">(") || !(next_among(r, "<>") || next_is(r, "&>")))
        return false;
    scanner_move(r->scanner, r->at);
    bool is_string = accept(r, "<<<");
    if (!is_string && accept(r, "<<")) {
        flow_free(io);
        read_document(r, &io->text);
        return true;
    }

    bool writes = false;
    for (int i = 0; i < 3 && !is_string && next_among(r, "<>&|"); i++)
        writes |= *r->at++ == '>';
    skip_blanks(r);
    scoped(buffer) target = {0};
    read_word(r, is_string ? &io->text : &target);
    if (writes)
        scanner_report(r->scanner, ACT_WRITE, buffer_text(&target), (bytes){0});
    else
        io->downloaded |= text_equal(buffer_text(&target), DOWNLOADED);
    return true;
}

/* Commands */

static void end_command(reader *r, list *l, bool piped)
{
    scanner_move(r->scanner, l->start);
    scanner_read_command(r->scanner, buffer_bytes(&l->words), &l->io);
    buffer_truncate(&l->words, 0);
    l->expect = EXPECT_COMMAND;
    if (piped)
        return;
    l->prints_download |= l->io.downloaded;
    buffer_truncate(&l->io.text, 0);
    l->io.downloaded = l->fed_download;
}

static bool is_assignment(bytes source)
{
    size_t size = 0;
    while (size < source.size &&
           (isalnum((unsigned char)source.data[size]) || source.data[size] == '_'))
        size++;
    return size > 0 && size < source.size && strchr("=+[", source.data[size]) &&
           memchr(source.data, '=', source.size);
}

/* `source` is a word as it was written: a quoted one is never reserved. */
static expectation expect_after(expectation now, bytes source)
{
    switch (now) {
    case EXPECT_ARGUMENT:
        return now;
    case EXPECT_FUNCTION_NAME:
        return EXPECT_COMMAND;
    case EXPECT_CASE_IN:
        return bytes_among(source, "in") ? EXPECT_CASE_PATTERN : now;
    case EXPECT_CASE_PATTERN:
        return bytes_among(source, "esac") ? EXPECT_COMMAND : now;
    case EXPECT_TEST_END:
        return bytes_among(source, "]]") ? EXPECT_COMMAND : now;
    case EXPECT_COMMAND:
        break;
    }
    if (bytes_among(source, "if then elif else fi while until do done esac coproc ! { }") ||
        is_assignment(source))
        return EXPECT_COMMAND;
    return bytes_among(source, "case")       ? EXPECT_CASE_IN
           : bytes_among(source, "[[")       ? EXPECT_TEST_END
           : bytes_among(source, "function") ? EXPECT_FUNCTION_NAME
                                             : EXPECT_ARGUMENT;
}

static void read_command_word(reader *r, list *l)
{
    const char *start = r->at;
    size_t before = l->words.size;
    read_word(r, &l->words);
    bytes source = {start, (size_t)(r->at - start)};
    bool is_descriptor = source.size == 1 && isdigit((unsigned char)*start) && next_among(r, "<>");
    if (!is_descriptor)
        l->expect = expect_after(l->expect, source);

    if (is_descriptor || l->expect != EXPECT_ARGUMENT)
        buffer_truncate(&l->words, before);
    else
        buffer_append(&l->words, "", 1);
    if (before == 0)
        l->start = start;
}

static void read_parenthesis(reader *r, list *l)
{
    if (next_is(r, "(")) {
        skip_group(r, "()");
        return;
    }
    skip_blanks(r);
    if (accept(r, ")")) {
        /* What went before is the name of a function that is being defined. */
        buffer_truncate(&l->words, 0);
        l->expect = EXPECT_COMMAND;
    } else if (scanner_enter(r->scanner)) {
        l->io.downloaded = read_list(r, true, l->io.downloaded);
        scanner_leave(r->scanner);
    }
}

static bool holds_commands(const list *l)
{
    return l->expect != EXPECT_CASE_IN && l->expect != EXPECT_CASE_PATTERN &&
           l->expect != EXPECT_TEST_END;
}

static void read_newline(reader *r, list *l)
{
    if (r->after_documents > r->at)
        r->at = r->after_documents;
    /* A pipeline goes on past a line that ends in its bar. */
    if (l->words.size)
        end_command(r, l, false);
}

static bool read_operator(reader *r, list *l)
{
    if (accept(r, ";;&") || accept(r, ";;") || accept(r, ";&")) {
        end_command(r, l, false);
        l->expect = EXPECT_CASE_PATTERN;
    } else if (accept(r, "&&") || accept(r, "||") || accept(r, ";") || accept(r, "&") ||
               accept(r, ")")) {
        end_command(r, l, false);
    } else if (accept(r, "|&") || accept(r, "|")) {
        end_command(r, l, true);
    } else if (accept(r, "(")) {
        read_parenthesis(r, l);
    } else {
        return false;
    }
    return true;
}

/* A nested list ends at its closing parenthesis. True if the list prints something downloaded. */
static bool read_list(reader *r, bool nested, bool fed_download)
{
    list l = {.io.downloaded = fed_download, .fed_download = fed_download};
    for (skip_blanks(r); has_more(r); skip_blanks(r)) {
        if (next_is(r, "#")) {
            r->at = line_end(r, r->at);
        } else if (accept(r, "\n")) {
            read_newline(r, &l);
        } else if (!holds_commands(&l) && next_among(r, ";&|()<>")) {
            if (*r->at++ == ')' && l.expect == EXPECT_CASE_PATTERN)
                l.expect = EXPECT_COMMAND;
        } else if (nested && accept(r, ")")) {
            break;
        } else if (!read_redirection(r, &l.io) && !read_operator(r, &l)) {
            read_command_word(r, &l);
        }
    }
    end_command(r, &l, false);
    buffer_free(&l.words);
    flow_free(&l.io);
    return l.prints_download;
}

void shell_read(scanner *s, bytes code)
{
    read_list(&(reader){s, code.data, code.data + code.size, code.data}, false, false);
}
