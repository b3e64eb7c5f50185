/* Writes what several threads produce in the order in which they took their turns. */
#pragma once

#include <sys/queue.h>

#include "base/buffer.h"

typedef struct turn turn;

typedef struct {
    int fd;
    size_t most_held;

    pthread_mutex_t lock;
    pthread_cond_t moved;
    TAILQ_HEAD(, turn) turns;
    size_t held;
    bool hurried;
    int write_errno;
} sequence;

void sequence_init(sequence *s, int fd, size_t most_held);

turn *sequence_begin(sequence *s);
/* The first turn writes at once. A later one is held, and waits while more than `most_held` is. */
void sequence_write(sequence *s, turn *t, bytes text);
/* False, with errno set, once any write has failed. */
bool sequence_end(sequence *s, turn *t);

/* Writes all that is held, and holds nothing from now on. */
void sequence_hurry(sequence *s);
