#include "agent/window.h"

#include <string.h>

typedef struct {
    uint64_t amount, expires;
} spending;

void window_free(window *w)
{
    buffer_free(&w->spent);
}

uint64_t window_wait(const window *w, uint64_t amount, uint64_t now)
{
    /* From the newest back, the first that does not fit is the last that must expire. */
    for (size_t end = w->spent.size; end > 0; end -= sizeof(spending)) {
        spending s;
        memcpy(&s, w->spent.data + end - sizeof s, sizeof s);
        amount += s.amount;
        if (s.expires <= now || amount > w->limit.count)
            return s.expires > now ? s.expires - now : 0;
    }
    return 0;
}

void window_spend(window *w, uint64_t amount, uint64_t now)
{
    if (w->limit.count > 0 && amount > 0)
        buffer_append(&w->spent, &(spending){amount, now + w->limit.period_ms}, sizeof(spending));
}
