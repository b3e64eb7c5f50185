#include "backend/docker/link.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { STREAM_STDOUT = 1, MOST_LAST_WORDS = 600 };

typedef struct {
    uint8_t stream, unused[3];
    uint32_t size; /* big-endian */
} frame_header;

typedef struct {
    guest_link link;
    frame_header header;
    size_t header_filled;
    size_t remaining; /* of the frame's payload */
    enum { SPEAKER_GUEST, SPEAKER_UNKNOWN, SPEAKER_ENGINE } on_stdout;
    buffer last_words;
} docker_link;

/* Each of these two returns how much of `data` it used. */
static size_t take_header(docker_link *self, bytes data)
{
    size_t size = MIN(data.size, sizeof self->header - self->header_filled);
    memcpy((char *)&self->header + self->header_filled, data.data, size);
    self->header_filled = (self->header_filled + size) % sizeof self->header;
    if (self->header_filled == 0)
        self->remaining = be32toh(self->header.size);
    return size;
}

static size_t take_payload(docker_link *self, buffer *into, bytes data)
{
    size_t size = MIN(data.size, self->remaining);
    self->remaining -= size;
    bool is_stdout = self->header.stream == STREAM_STDOUT;
    /* Every frame of a guest's begins with a zero, and no text does. */
    if (is_stdout && self->on_stdout == SPEAKER_UNKNOWN)
        self->on_stdout = *data.data ? SPEAKER_ENGINE : SPEAKER_GUEST;
    if (is_stdout && self->on_stdout == SPEAKER_GUEST)
        buffer_append(into, data.data, size);
    else
        buffer_append(&self->last_words, data.data,
                      MIN(size, MOST_LAST_WORDS - self->last_words.size));
    return size;
}

static bool fail_at_end(const docker_link *self, error *err)
{
    const char *words = buffer_text(&self->last_words);
    size_t size = strlen(words);
    while (size > 0 && isspace((unsigned char)words[size - 1]))
        size--;
    if (size == 0)
        return fail(err, ERROR_SANDBOX_LOST, "the container stopped");
    return fail(err, ERROR_SANDBOX_LOST, "%.*s", (int)size, words);
}

static bool link_read(guest_link *link, buffer *into, error *err)
{
    docker_link *self = (docker_link *)link;
    char received[64 * KIB];
    for (size_t before = into->size; into->size == before;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(link->fd, received, sizeof received));
        if (size <= 0)
            return fail_at_end(self, err);
        for (size_t at = 0; at < (size_t)size;) {
            bytes rest = {received + at, (size_t)size - at};
            at += self->remaining ? take_payload(self, into, rest) : take_header(self, rest);
        }
    }
    return true;
}

static void link_close(guest_link *link)
{
    docker_link *self = (docker_link *)link;
    close_fd(&link->fd);
    strlist_free(&link->env);
    buffer_free(&self->last_words);
    free(self);
}

guest_link *link_new(int fd, const char *container_id)
{
    docker_link *self = NEW(docker_link);
    self->link = (guest_link){.fd = fd, .read = link_read, .close = link_close};
    snprintf(self->link.id, sizeof self->link.id, "%s", container_id);
    return &self->link;
}

void link_expect_engine(guest_link *link)
{
    ((docker_link *)link)->on_stdout = SPEAKER_UNKNOWN;
}
