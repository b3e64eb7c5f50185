#include "agent/rate.h"

#include <ctype.h>
#include <string.h>

#include "base/units.h"

typedef struct {
    uint64_t amount, expires;
} spending;

bool rate_parse(rate *out, const char *text, error *err)
{
    if (!text)
        return true;
    const char *slash = strchrnul(text, '/'), *per = *slash ? slash + 1 : "";
    autofree char *count = xstrndup(text, (size_t)(slash - text)),
                  *window = xformat("%s%s", isalpha((unsigned char)*per) ? "1" : "", per);
    return (parse_count(&out->most, count, err) && parse_duration(&out->window_ms, window, err) &&
            out->most > 0 && out->window_ms > 0) ||
           fail(err, ERROR_USAGE, "\"%s\" is not a rate; write one like 50/m", text);
}

void rate_free(rate *r)
{
    buffer_free(&r->spent);
}

uint64_t rate_wait(const rate *r, uint64_t amount, uint64_t now)
{
    /* From the newest back, the first that does not fit is the last that must expire. */
    for (size_t end = r->spent.size; end > 0; end -= sizeof(spending)) {
        spending s;
        memcpy(&s, r->spent.data + end - sizeof s, sizeof s);
        amount += s.amount;
        if (s.expires <= now || amount > r->most)
            return s.expires > now ? s.expires - now : 0;
    }
    return 0;
}

void rate_spend(rate *r, uint64_t amount, uint64_t now)
{
    if (r->most > 0 && amount > 0)
        buffer_append(&r->spent, &(spending){amount, now + r->window_ms}, sizeof(spending));
}
