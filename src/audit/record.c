#include "audit/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

#define PREV_KEY ",\"prev\":\""
#define HASH_KEY ",\"hash\":\""

enum {
    HASH_SIZE = sizeof(sha256_digest) - 1,
    MEMBER_SIZE = sizeof HASH_KEY - 1 + HASH_SIZE + 1, /* each of the last two */
};

chain_link chain_origin(void)
{
    chain_link origin = {0};
    memset(origin.hash.hex, '0', HASH_SIZE);
    return origin;
}

uint64_t record_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

short_text record_timestamp(uint64_t unix_ms)
{
    short_text out;
    snprintf(out.text, sizeof out.text, "%.19s.%03uZ", format_time((time_t)(unix_ms / 1000)).text,
             (unsigned)(unix_ms % 1000));
    return out;
}

void record_format(buffer *out, chain_link *tip, const cJSON *members)
{
    autofree char *object = json_format(members);
    size_t start = out->size;
    buffer_printf(out, "{\"version\":%d,\"seq\":%" PRIu64 ",\"timestamp\":\"%s\",", RECORD_VERSION,
                  ++tip->seq, record_timestamp(record_now()).text);
    buffer_append(out, object + 1, strlen(object) - 2);
    buffer_printf(out, PREV_KEY "%s\"", tip->hash.hex);
    tip->hash = sha256_of((bytes){out->data + start, out->size - start});
    buffer_printf(out, HASH_KEY "%s\"}\n", tip->hash.hex);
}

static bool skip(bytes *text, const char *expected)
{
    size_t size = strlen(expected);
    if (text->size < size || memcmp(text->data, expected, size) != 0)
        return false;
    *text = (bytes){text->data + size, text->size - size};
    return true;
}

static bool read_number(uint64_t *out, bytes *text, const char *key)
{
    if (!skip(text, key))
        return false;
    for (*out = 0; text->size && isdigit((unsigned char)*text->data); text->size--)
        *out = *out * 10 + (uint64_t)(*text->data++ - '0');
    return *out > 0;
}

static bool read_hash(sha256_digest *out, bytes *text, const char *key)
{
    if (!skip(text, key))
        return false;
    *out = (sha256_digest){""};
    memcpy(out->hex, text->data, HASH_SIZE);
    *text = (bytes){text->data + HASH_SIZE, text->size - HASH_SIZE};
    return strspn(out->hex, "0123456789abcdef") == HASH_SIZE && skip(text, "\"");
}

bool record_read_frame(record_frame *out, bytes line)
{
    enum { END_SIZE = 2 * MEMBER_SIZE + 1 };
    if (!read_number(&out->version, &line, "{\"version\":") ||
        !read_number(&out->link.seq, &line, ",\"seq\":") || line.size < END_SIZE)
        return false;
    bytes end = {line.data + line.size - END_SIZE, END_SIZE};
    return read_hash(&out->prev, &end, PREV_KEY) && read_hash(&out->link.hash, &end, HASH_KEY) &&
           skip(&end, "}");
}

bool record_is_intact(const record_frame *frame, bytes line)
{
    line.size -= MEMBER_SIZE + 1;
    return strcmp(sha256_of(line).hex, frame->link.hash.hex) == 0;
}
