/* A list of words as one run of bytes, each ended by a NUL. Taking the rest of a list copies
 * nothing, and a command of a million words costs no more memory than its text. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

#define words_each(word, list)              \
    for (bytes rest_ = (list); rest_.size;) \
        for (const char *word = words_pop(&rest_); word; (word) = NULL)

/* Takes the first word off the list. Both give NULL if it is empty. */
const char *words_pop(bytes *list);
const char *words_first(bytes list);

void words_add(buffer *list, const char *word);
void words_add_all(buffer *list, const strlist *more);
/* Appends the words to `text`, with a space after each. */
void words_join(buffer *text, bytes list);

/* Whether `word` is one of `choices`, which are separated by spaces. */
bool word_among(const char *word, const char *choices);
bool bytes_among(bytes word, const char *choices);
/* "/bin/rm" is "rm". */
const char *word_program(const char *word);
