#include "batch/sequence.h"

#include <errno.h>

#include "base/file.h"

struct turn {
    TAILQ_ENTRY(turn) link;
    buffer text;
    bool ended;
};

void sequence_init(sequence *s, int fd, size_t most_held)
{
    *s = (sequence){fd, most_held, PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&s->turns);
}

turn *sequence_begin(sequence *s)
{
    turn *t = NEW(turn);
    LOCKED(&s->lock);
    TAILQ_INSERT_TAIL(&s->turns, t, link);
    return t;
}

static void write_what_is_due(sequence *s)
{
    for (turn *t = TAILQ_FIRST(&s->turns), *next; t; t = next) {
        next = t->ended || s->hurried ? TAILQ_NEXT(t, link) : NULL;
        if (s->write_errno == 0 && !file_write_all(s->fd, buffer_bytes(&t->text)))
            s->write_errno = errno;
        s->held -= t->text.size;
        buffer_free(&t->text);
        if (t->ended) {
            TAILQ_REMOVE(&s->turns, t, link);
            free(t);
        }
    }
    pthread_cond_broadcast(&s->moved);
}

void sequence_write(sequence *s, turn *t, bytes text)
{
    LOCKED(&s->lock);
    buffer_append(&t->text, text.data, text.size);
    s->held += text.size;
    write_what_is_due(s);
    while (s->held > s->most_held && t != TAILQ_FIRST(&s->turns))
        pthread_cond_wait(&s->moved, &s->lock);
}

bool sequence_end(sequence *s, turn *t)
{
    LOCKED(&s->lock);
    t->ended = true;
    write_what_is_due(s);
    errno = s->write_errno;
    return s->write_errno == 0;
}

void sequence_hurry(sequence *s)
{
    LOCKED(&s->lock);
    s->hurried = true;
    write_what_is_due(s);
}
