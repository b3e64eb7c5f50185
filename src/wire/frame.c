#include "wire/frame.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ANYONE (FROM_CLIENT | FROM_BROKER | FROM_GUEST)

static const struct {
    const char *name;
    unsigned senders;
    size_t most;
} types[FRAME_TYPE_COUNT] = {
    [FRAME_STDIN] = {"STDIN", FROM_CLIENT | FROM_BROKER, FRAME_CHUNK},
    [FRAME_STDOUT] = {"STDOUT", FROM_BROKER | FROM_GUEST, FRAME_CHUNK},
    [FRAME_STDERR] = {"STDERR", FROM_BROKER | FROM_GUEST, FRAME_CHUNK},
    [FRAME_RESIZE] = {"RESIZE", FROM_CLIENT | FROM_BROKER, 256},
    [FRAME_ENTRY] = {"ENTRY", ANYONE, 16 * KIB},
    [FRAME_CONTENT] = {"CONTENT", ANYONE, FRAME_CHUNK},
    [FRAME_TREE_END] = {"TREE_END", ANYONE, 0},
    [FRAME_CODE] = {"CODE", FROM_CLIENT, WIRE_MOST_CODE},
    [FRAME_REQUEST] = {"REQUEST", FROM_CLIENT, WIRE_MOST_REQUEST},
    [FRAME_PROCEED] = {"PROCEED", FROM_BROKER, 0},
    [FRAME_NOTICE] = {"NOTICE", FROM_BROKER, FRAME_CHUNK},
    [FRAME_ASK] = {"ASK", FROM_BROKER, MIB},
    [FRAME_ANSWER] = {"ANSWER", FROM_CLIENT, MIB},
    [FRAME_RESULT] = {"RESULT", FROM_BROKER, GIB},
    [FRAME_HELLO] = {"HELLO", FROM_BROKER, MIB},
    [FRAME_READY] = {"READY", FROM_GUEST, FRAME_CHUNK},
    [FRAME_BOOT] = {"BOOT", FROM_BROKER, 2 * MIB},
    [FRAME_BOOTED] = {"BOOTED", FROM_GUEST, 256},
    [FRAME_KEEP] = {"KEEP", FROM_BROKER, 256},
    [FRAME_RUN] = {"RUN", FROM_BROKER, WIRE_MOST_CODE + 16 * MIB},
    [FRAME_PUT] = {"PUT", FROM_BROKER, 16 * KIB},
    [FRAME_GET] = {"GET", FROM_BROKER, 16 * KIB},
    [FRAME_RESET] = {"RESET", FROM_BROKER, 256},
    [FRAME_STARTED] = {"STARTED", FROM_GUEST, 256},
    [FRAME_EXITED] = {"EXITED", FROM_GUEST, 2 * FRAME_CHUNK},
    [FRAME_CHANGED] = {"CHANGED", FROM_GUEST, WIRE_MOST_INLINE + FRAME_CHUNK},
    [FRAME_END] = {"END", FROM_BROKER | FROM_GUEST, 4 * KIB},
    [FRAME_CANCEL] = {"CANCEL", FROM_BROKER, 0},
    [FRAME_CREDIT] = {"CREDIT", FROM_BROKER | FROM_GUEST, 4},
    [FRAME_CONNECT] = {"CONNECT", FROM_GUEST, 0},
    [FRAME_RELAY] = {"RELAY", FROM_BROKER | FROM_GUEST, FRAME_CHUNK},
};

uint32_t wire_load_u32(const char *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return ntohl(value);
}

void wire_store_u32(char *to, uint32_t value)
{
    value = htonl(value);
    memcpy(to, &value, sizeof value);
}

frame_status frame_take(frame *out, buffer *in, frame_sender sender, error *err)
{
    if (in->size < FRAME_HEADER_SIZE)
        return FRAME_INCOMPLETE;

    uint32_t type = wire_load_u32(in->data), size = wire_load_u32(in->data + 8);
    if (type >= FRAME_TYPE_COUNT || !(types[type].senders & sender)) {
        fail(err, ERROR_PROTOCOL, "unexpected frame type %u", type);
        return FRAME_INVALID;
    }
    if (size > types[type].most) {
        fail(err, ERROR_TOO_LARGE, "a %s frame of %u bytes is past the limit of %zu",
             types[type].name, size, types[type].most);
        return FRAME_INVALID;
    }
    if (in->size - FRAME_HEADER_SIZE < size)
        return FRAME_INCOMPLETE;

    *out = (frame){type, wire_load_u32(in->data + 4), {in->data + FRAME_HEADER_SIZE, size}};
    buffer_consume(in, frame_cost(out));
    return FRAME_TAKEN;
}

static void store_header(char *to, frame_type type, uint32_t channel, size_t size)
{
    wire_store_u32(to, type);
    wire_store_u32(to + 4, channel);
    wire_store_u32(to + 8, (uint32_t)size);
}

void frame_put(buffer *out, frame_type type, uint32_t channel, bytes payload)
{
    store_header(buffer_reserve(out, FRAME_HEADER_SIZE + payload.size), type, channel,
                 payload.size);
    buffer_commit(out, FRAME_HEADER_SIZE);
    buffer_append(out, payload.data, payload.size);
}

ssize_t frame_put_read(buffer *out, frame_type type, uint32_t channel, int fd, size_t most)
{
    char *room = buffer_reserve(out, FRAME_HEADER_SIZE + most);
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, room + FRAME_HEADER_SIZE, most));
    if (got > 0) {
        store_header(room, type, channel, (size_t)got);
        buffer_commit(out, FRAME_HEADER_SIZE + (size_t)got);
    }
    return got;
}

void frame_put_credit(buffer *out, uint32_t channel, size_t credit)
{
    char number[4];
    wire_store_u32(number, (uint32_t)credit);
    frame_put(out, FRAME_CREDIT, channel, (bytes){number, sizeof number});
}

uint32_t frame_credit(const frame *f)
{
    return f->payload.size == 4 ? wire_load_u32(f->payload.data) : 0;
}

size_t frame_cost(const frame *f)
{
    return FRAME_HEADER_SIZE + f->payload.size;
}

const char *frame_name(frame_type type)
{
    return types[type].name;
}

bool frame_is_tree(frame_type type)
{
    return type == FRAME_ENTRY || type == FRAME_CONTENT || type == FRAME_TREE_END;
}
