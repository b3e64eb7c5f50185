/* One line of the log. Its first and last members have a fixed form, so the chain can be followed
 * without parsing JSON:
 *
 *     {"version":1,"seq":7,"timestamp":"...",...,"prev":"HASH","hash":"HASH"}
 *
 * `hash` is the SHA-256 of all that comes before `,"hash"`. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"
#include "base/units.h"

enum { RECORD_VERSION = 1, RECORD_MOST_SIZE = 64 * 1024 };

/* A place in the chain. */
typedef struct {
    uint64_t seq;
    sha256_digest hash;
} chain_link;

/* What comes before the first record. */
chain_link chain_origin(void);

typedef struct {
    uint64_t version;
    chain_link link;
    sha256_digest prev;
} record_frame;

/* Appends the line, with its newline, that follows `*tip`, and moves `*tip` on to it. */
void record_format(buffer *out, chain_link *tip, const cJSON *members);
/* `line` has no newline. False unless it has the form above. */
bool record_read_frame(record_frame *out, bytes line);
bool record_is_intact(const record_frame *frame, bytes line);

/* "2027-01-02T15:04:05.678Z". These sort as the times do. */
short_text record_timestamp(uint64_t unix_ms);
uint64_t record_now(void);
