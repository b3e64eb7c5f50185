#include "base/units.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

typedef struct {
    uint64_t factor;
    const char *names[6]; /* the first is the one printed */
} unit;

/* Each table runs from the largest unit down and ends in a zero factor. */
static const unit size_units[] = {
    {1024 * GIB, {"TiB", "t", "tb", "ti"}},
    {GIB, {"GiB", "g", "gb", "gi"}},
    {MIB, {"MiB", "m", "mb", "mi"}},
    {KIB, {"KiB", "k", "kb", "ki"}},
    {1, {"B"}},
    {0},
};
static const unit duration_units[] = {
    {86400000, {"d", "day", "days"}},
    {3600000, {"h", "hour", "hours"}},
    {60000, {"m", "min", "minute", "minutes"}},
    {1000, {"s", "", "sec", "second", "seconds"}},
    {1, {"ms"}},
    {0},
};
static const unit cpu_units[] = {{1000, {""}}, {0}};
static const unit count_units[] = {{1, {""}}, {0}};

/* Every value up to this is exact as a double, and sums of a few cannot overflow. */
#define LARGEST 0x1p50

static bool parse_quantity(uint64_t *out, const char *text, const char *digits, const unit *units)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, digits))
        return false;

    end += strspn(end, " ");
    for (; units->factor; units++) {
        for (const char *const *name = units->names; *name; name++) {
            double value = number * (double)units->factor;
            if (strcasecmp(end, *name) == 0 && value <= LARGEST) {
                *out = (uint64_t)(value + 0.5);
                return *out > 0 || number == 0;
            }
        }
    }
    return false;
}

bool parse_size(uint64_t *bytes_out, const char *text, error *err)
{
    return parse_quantity(bytes_out, text, "0123456789.", size_units) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a size; write a number and a unit, like 512m",
                text);
}

bool parse_duration(uint64_t *milliseconds, const char *text, error *err)
{
    return parse_quantity(milliseconds, text, "0123456789.", duration_units) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a duration; write it like 500ms, 30s or 15m",
                text);
}

bool parse_cpus(uint64_t *millicpus, const char *text, error *err)
{
    return parse_quantity(millicpus, text, "0123456789.", cpu_units) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a number of CPUs; write it like 0.5 or 2",
                text);
}

bool parse_count(uint64_t *count, const char *text, error *err)
{
    return parse_quantity(count, text, "0123456789", count_units) ||
           fail(err, ERROR_USAGE, "\"%.60s\" is not a whole number", text);
}

static void list_names(strlist *out, const unit *units)
{
    for (; units->factor; units++)
        for (const char *const *name = units->names; *name; name++)
            strlist_add(out, *name);
}

void units_of_size(strlist *out)
{
    list_names(out, size_units);
}

void units_of_duration(strlist *out)
{
    list_names(out, duration_units);
}

short_text format_size(uint64_t size)
{
    const unit *u = size_units;
    while (u->factor > 1 && size < u->factor)
        u++;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", size % u->factor ? 1 : 0,
             (double)size / (double)u->factor, u->names[0]);
    return out;
}

short_text format_duration(uint64_t milliseconds)
{
    const unit *u = duration_units;
    while (u->factor > 1 && (milliseconds % u->factor || milliseconds == 0))
        u++;
    short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", milliseconds / u->factor, u->names[0]);
    return out;
}
