#include "base/rate.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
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
                 out->period_ms > 0 && out->period_ms <= LONGEST_PERIOD_MS;
    return valid ||
           fail(err, ERROR_USAGE,
                "\"%s\" is not a rate; write 50/s or 600/m, with a period of up to a day", text);
}
