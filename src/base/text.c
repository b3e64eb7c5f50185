#include "base/text.h"

#include <string.h>
#include <sys/param.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), wanted = strlen(suffix);
    return size >= wanted && strcmp(text + size - wanted, suffix) == 0;
}

bytes text_skip_bom(bytes text)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        return (bytes){text.data + 3, text.size - 3};
    return text;
}

bool text_check_signature(bytes text, const char *name, error *err)
{
    bytes start = {text.data, MIN(text.size, 2)};
    if (bytes_equal(start, bytes_of("\x1f\x8b")))
        return fail(err, ERROR_USAGE, "%s is compressed; pipe it through zcat", name);
    if (bytes_equal(start, bytes_of("\xff\xfe")) || bytes_equal(start, bytes_of("\xfe\xff")))
        return fail(err, ERROR_USAGE, "%s is UTF-16; save it as UTF-8", name);
    return true;
}

char *text_replace(const char *text, const char *from, const char *to)
{
    buffer out = {0};
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        buffer_append(&out, text, (size_t)(found - text));
        buffer_append_text(&out, to);
    }
    buffer_append_text(&out, text);
    return buffer_take_text(&out);
}

/* The size of the character at `data[at]`; 0 if it is NUL or not well-formed. */
static size_t decode(uint32_t *point, bytes data, size_t at)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    const unsigned char *in = (const unsigned char *)data.data + at;
    size_t size = in[0] < 0x80 ? 1 : in[0] < 0xc0 ? 0 : in[0] < 0xe0 ? 2 : in[0] < 0xf0 ? 3 : 4;
    if (size == 0 || size > data.size - at || in[0] > 0xf4)
        return 0;

    *point = size == 1 ? in[0] : in[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (in[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < least[size] || *point > 0x10ffff || surrogate ? 0 : size;
}

size_t text_span_ascii(bytes data, char least)
{
    /* A byte that is past ASCII has its top bit set, and one below `least` gets it by borrowing. */
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (uint64_t word; data.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, data.data + at, sizeof word);
        if ((word | (word - ones * (uint64_t)least)) & ones * 0x80)
            break;
    }
    while (at < data.size && (signed char)data.data[at] >= least)
        at++;
    return at;
}

/* Where the plain text that starts at `data[at]` ends. */
static size_t plain_end(bytes data, size_t at)
{
    uint32_t point;
    for (size_t size = 1; size > 0 && at < data.size; at += size) {
        /* Most text is ASCII, which needs no decoding. */
        if ((signed char)data.data[at] > 0)
            at += text_span_ascii((bytes){data.data + at, data.size - at - 1}, 1);
        size = decode(&point, data, at);
    }
    return at;
}

bool text_is_plain(bytes data)
{
    return plain_end(data, 0) == data.size;
}

char *text_make_plain(bytes data)
{
    buffer out = {0};
    for (size_t at = 0; at < data.size;) {
        size_t end = plain_end(data, at);
        buffer_append(&out, data.data + at, end - at);
        if (end < data.size)
            buffer_append_text(&out, "\xef\xbf\xbd");
        at = end + 1;
    }
    return buffer_take_text(&out);
}

static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

char *text_printable(const char *text)
{
    bytes data = bytes_of(text);
    buffer out = {0};
    for (size_t at = 0; at < data.size;) {
        uint32_t point;
        size_t size = decode(&point, data, at);
        if (size == 0 || is_control(point)) {
            buffer_printf(&out, "\\x%02x", (unsigned char)text[at++]);
        } else {
            buffer_append(&out, text + at, size);
            at += size;
        }
    }
    return buffer_take_text(&out);
}

char *text_shell_join(const strlist *words)
{
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789_-+=@%:,./";
    scoped(strlist) quoted = {0};
    strlist_each (word, words) {
        autofree char *escaped = text_replace(word, "'", "'\\''");
        bool is_bare = *word && word[strspn(word, bare)] == '\0';
        strlist_adopt(&quoted, is_bare ? xstrdup(word) : xformat("'%s'", escaped));
    }
    return strlist_join(&quoted, " ");
}

uint64_t text_hash(bytes data)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < data.size; i++)
        hash = (hash ^ (unsigned char)data.data[i]) * 0x100000001b3;
    return hash;
}
