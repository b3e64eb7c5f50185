/* The frames that clients, the broker and guests exchange; docs/protocol.md has the whole story. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum { WIRE_VERSION = 1, FRAME_HEADER_SIZE = 12 };

/* The most that one frame of a stream or a file carries. */
#define FRAME_CHUNK (64 * KIB)
/* A sender stops its bulk frames once this much is unacknowledged on a channel. */
#define FRAME_WINDOW (512 * KIB)
/* A receiver returns credit once it has this much to return. */
#define FRAME_CREDIT_STEP (FRAME_WINDOW / 4)
/* Connections to a guest's proxy at one time; more wait their turn. */
#define WIRE_MOST_RELAYS 64
#define WIRE_MOST_CODE (16 * MIB)
#define WIRE_MOST_REQUEST (8 * MIB)
/* The largest file whose content a CHANGED frame carries. */
#define WIRE_MOST_INLINE MIB

/* The numbers are the protocol: add to the end. */
typedef enum {
    /* Either hop */
    FRAME_STDIN = 1,
    FRAME_STDOUT,
    FRAME_STDERR,
    FRAME_RESIZE,
    FRAME_ENTRY,
    FRAME_CONTENT,
    FRAME_TREE_END,
    /* Client and broker */
    FRAME_CODE,
    FRAME_REQUEST,
    FRAME_PROCEED,
    FRAME_NOTICE,
    FRAME_ASK,
    FRAME_ANSWER,
    FRAME_RESULT,
    /* Broker and guest */
    FRAME_HELLO,
    FRAME_READY,
    FRAME_BOOT,
    FRAME_BOOTED,
    FRAME_KEEP,
    FRAME_RUN,
    FRAME_PUT,
    FRAME_GET,
    FRAME_RESET,
    FRAME_STARTED,
    FRAME_EXITED,
    FRAME_CHANGED,
    FRAME_END,
    FRAME_CANCEL,
    FRAME_CREDIT,
    FRAME_CONNECT,
    FRAME_RELAY,
    FRAME_TYPE_COUNT,
} frame_type;

typedef enum { FROM_CLIENT = 1, FROM_BROKER = 2, FROM_GUEST = 4 } frame_sender;

typedef struct {
    frame_type type;
    uint32_t channel;
    bytes payload;
} frame;

typedef enum { FRAME_INCOMPLETE, FRAME_TAKEN, FRAME_INVALID } frame_status;

/* Takes a whole frame off the front of `in`; its payload lasts until `in` next grows. A type that
 * `sender` may not send, or a length past that type's cap, is invalid from the header alone. */
frame_status frame_take(frame *out, buffer *in, frame_sender sender, error *err);

void frame_put(buffer *out, frame_type type, uint32_t channel, bytes payload);
/* Appends a frame of what one read(2) of at most `most` bytes gives, and returns as read does.
 * Nothing is appended at the end of the file or on an error. */
ssize_t frame_put_read(buffer *out, frame_type type, uint32_t channel, int fd, size_t most);

void frame_put_credit(buffer *out, uint32_t channel, size_t credit);
uint32_t frame_credit(const frame *f);

/* What a frame takes from its channel's window. */
size_t frame_cost(const frame *f);
const char *frame_name(frame_type type);
bool frame_is_tree(frame_type type);

uint32_t wire_load_u32(const char *from);
void wire_store_u32(char *to, uint32_t value);
