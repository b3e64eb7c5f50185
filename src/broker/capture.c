#include "broker/capture.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/crypto.h"
#include "base/text.h"

/* Kept free for the line that stands in for the middle, so that the whole stays within the limit.
 */
enum { MARKER_ROOM = 48 };

void capture_add(capture *c, bytes data)
{
    c->total += data.size;
    if (c->limit == 0)
        return;
    size_t for_head = MIN(data.size, c->limit / 2 - c->head.size);
    buffer_append(&c->head, data.data, for_head);
    buffer_append(&c->tail, data.data + for_head, data.size - for_head);
    size_t room = c->limit - c->limit / 2;
    if (c->tail.size > room)
        buffer_consume(&c->tail, c->tail.size - room);
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static void join_ends(buffer *out, const capture *c)
{
    bool marked = c->limit >= 4 * (size_t)MARKER_ROOM;
    size_t head = c->head.size - (marked ? MARKER_ROOM : 0), skipped = 0;
    for (int i = 0; i < 3 && head > 0 && continues_character(c->head.data[head]); i++)
        head--;
    while (skipped < 3 && continues_character(c->tail.data[skipped]))
        skipped++;

    buffer_append(out, c->head.data, head);
    if (marked)
        buffer_printf(out, "\n[%" PRIu64 " bytes left out]\n",
                      c->total - head - c->tail.size + skipped);
    buffer_append(out, c->tail.data + skipped, c->tail.size - skipped);
}

void capture_report(cJSON *result, const char *name, capture *c)
{
    autofree char *bytes_key = xformat("%s_bytes", name);
    json_set_number(result, bytes_key, (double)c->total);
    if (c->limit == 0 || c->total == 0)
        return;

    scoped(buffer) kept = {0};
    if (c->total > c->limit) {
        autofree char *key = xformat("%s_truncated", name);
        json_set_bool(result, key, true);
        join_ends(&kept, c);
    } else {
        kept = c->head;
        c->head = (buffer){0};
        buffer_append(&kept, c->tail.data, c->tail.size);
    }

    if (text_is_plain(buffer_bytes(&kept))) {
        json_adopt_text(result, name, buffer_take_text(&kept));
        return;
    }
    autofree char *key = xformat("%s_base64", name);
    json_adopt_text(result, name, text_make_plain(buffer_bytes(&kept)));
    json_adopt_text(result, key, base64_encode(buffer_bytes(&kept)));
}

void capture_free(capture *c)
{
    buffer_free(&c->head);
    buffer_free(&c->tail);
}
