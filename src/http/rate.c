#include "http/rate.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"

enum { LONGEST_PERIOD_MS = 24 * 3600 * 1000 };

bool rate_parse(rate *out, const char *text, error *err)
{
    size_t slash = strcspn(text, "/");
    const char *unit = text + slash + (text[slash] == '/');
    autofree char *count = xstrndup(text, slash);
    autofree char *period = xformat("%s%s", isalpha((unsigned char)*unit) ? "1" : "", unit);
    bool valid = parse_count(&out->count, count, err) &&
                 parse_duration(&out->period_ms, period, err) && out->count > 0 &&
                 out->period_ms <= LONGEST_PERIOD_MS && out->count <= out->period_ms * 1000;
    return valid ||
           fail(err, ERROR_USAGE,
                "\"%s\" is not a rate; write 50/s or 600/m, with a period of up to a day", text);
}

uint64_t rate_take(uint64_t *repaid_us, rate limit, uint64_t now_us)
{
    uint64_t cost = limit.period_ms * 1000 / limit.count;
    uint64_t repaid = MAX(*repaid_us, now_us) + cost, latest = now_us + cost * limit.count;
    if (repaid > latest)
        return repaid - latest;
    *repaid_us = repaid;
    return 0;
}
