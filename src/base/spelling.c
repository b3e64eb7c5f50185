#include "base/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_WORD = 64 };

/* Insertions, deletions, changes and swaps of neighbours, whatever the letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            cost[i][j] = MIN(cost[i - 1][j - 1] + !same, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *spelling_nearest(const char *word, const strlist *candidates)
{
    const char *nearest = NULL;
    size_t too_far = strnlen(word, LONGEST_WORD) / 3 + 2;
    strlist_each (candidate, candidates) {
        size_t distance = edit_distance(word, candidate);
        if (distance < too_far) {
            too_far = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

bool fail_suggesting(error *err, const char *word, const strlist *candidates)
{
    const char *nearest = spelling_nearest(word, candidates);
    if (nearest)
        return fail(err, err->code, "%s; did you mean \"%s\"?", err->message, nearest);
    autofree char *all = strlist_join(candidates, ", ");
    return fail(err, err->code, "%s; use one of: %s", err->message, all);
}
