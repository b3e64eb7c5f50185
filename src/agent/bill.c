#include "agent/bill.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    double input, output;
} price;

static bool parse_amount(double *out, const char **at, char ending)
{
    char *end;
    *out = strtod(*at, &end);
    bool valid = end != *at && *end == ending && isfinite(*out) && *out >= 0;
    *at = end + 1;
    return valid;
}

static bool parse_price(price *out, const char *entry)
{
    const char *at = strrchr(entry, '=');
    return at && at++ != entry && parse_amount(&out->input, &at, ',') &&
           parse_amount(&out->output, &at, '\0');
}

bool bill_open(bill *out, const strlist *prices, error *err)
{
    *out = (bill){.prices = prices};
    strlist_each (entry, prices)
        if (!parse_price(&(price){0}, entry))
            return fail(err, ERROR_USAGE, "\"%s\" is not a price; write one like MODEL=2.50,10",
                        entry);
    return true;
}

void bill_add(bill *b, const char *model, uint64_t input_tokens, uint64_t output_tokens)
{
    autofree char *prefix = xformat("%s=", model);
    price p = {0};
    bool priced = false;
    strlist_each (entry, b->prices)
        if (text_starts_with(entry, prefix))
            priced = parse_price(&p, entry);
    b->input_tokens += input_tokens;
    b->output_tokens += output_tokens;
    b->cost += ((double)input_tokens * p.input + (double)output_tokens * p.output) / 1e6;
    b->unpriced |= !priced;
}

bool bill_has_cost(const bill *b)
{
    return b->prices && b->prices->count > 0 && !b->unpriced;
}
