#include "rules/words.h"

#include <string.h>

const char *words_first(bytes list)
{
    return list.size ? list.data : NULL;
}

const char *words_pop(bytes *list)
{
    const char *word = words_first(*list);
    if (word) {
        size_t size = strlen(word) + 1;
        *list = (bytes){word + size, list->size - size};
    }
    return word;
}

void words_add(buffer *list, const char *word)
{
    buffer_append(list, word, strlen(word) + 1);
}

void words_add_all(buffer *list, const strlist *more)
{
    strlist_each (word, more)
        words_add(list, word);
}

void words_join(buffer *text, bytes list)
{
    words_each(word, list)
    {
        buffer_append_text(text, word);
        buffer_append_text(text, " ");
    }
}

bool bytes_among(bytes word, const char *choices)
{
    for (const char *at = choices; at && *at; at += *at == ' ') {
        size_t same = 0;
        while (*at > ' ' && same < word.size && *at == word.data[same]) {
            at++;
            same++;
        }
        if (same == word.size && *at <= ' ')
            return true;
        while (*at > ' ')
            at++;
    }
    return false;
}

bool word_among(const char *word, const char *choices)
{
    return bytes_among(bytes_of(word), choices);
}

const char *word_program(const char *word)
{
    const char *slash = strrchr(word, '/');
    return slash ? slash + 1 : word;
}
