#include "egress/proxy/mask.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"

static void add_spelling(mask *m, const char *text, size_t size)
{
    autofree char *spelling = xstrndup(text, size);
    if (size > 0 && !strlist_has(&m->spellings, spelling))
        strlist_adopt(&m->spellings, take(spelling));
    m->longest = MAX(m->longest, size);
}

static void add_json_spellings(mask *m, const char *key)
{
    owned(cJSON) *string = cJSON_CreateString(key);
    autofree char *quoted = json_format(string);
    autofree char *slashed = text_replace(quoted, "/", "\\/");
    add_spelling(m, quoted + 1, strlen(quoted) - 2);
    add_spelling(m, slashed + 1, strlen(slashed) - 2);
}

void mask_add(mask *m, const char *key)
{
    add_spelling(m, key, strlen(key));
    add_json_spellings(m, key);
    char *escaped = curl_easy_escape(NULL, key, 0);
    add_spelling(m, escaped, bytes_of(escaped).size);
    curl_free(escaped);
}

void mask_free(mask *m)
{
    strlist_free(&m->spellings);
    buffer_free(&m->held);
}

static void overwrite(buffer *text, bytes key)
{
    char *end = text->data + text->size;
    for (char *at = text->data; (at = memmem(at, (size_t)(end - at), key.data, key.size));
         at += key.size)
        memset(at, '*', key.size);
}

/* This must not depend on whether the tail resembles the key, or code that can have its guesses
 * echoed would learn the key a byte at a time from the delays. No key spans a line's end, so
 * server-sent events pass whole and at once. */
static size_t tail_to_hold(const mask *m)
{
    size_t tail = 0;
    while (tail + 1 < m->longest && tail < m->held.size &&
           !iscntrl((unsigned char)m->held.data[m->held.size - 1 - tail]))
        tail++;
    return tail;
}

static void release(mask *m, buffer *out, size_t size)
{
    buffer_append(out, buffer_text(&m->held), size);
    buffer_consume(&m->held, size);
}

void mask_feed(mask *m, buffer *out, bytes piece)
{
    if (piece.size == 0)
        return;
    buffer_append(&m->held, piece.data, piece.size);
    strlist_each (spelling, &m->spellings)
        overwrite(&m->held, bytes_of(spelling));
    release(m, out, m->held.size - tail_to_hold(m));
}

void mask_flush(mask *m, buffer *out)
{
    release(m, out, m->held.size);
}
