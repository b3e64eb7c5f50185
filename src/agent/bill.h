/* The tokens that a task has used, and what they cost. */
#pragma once

#include "base/json.h"

typedef struct {
    const strlist *prices; /* MODEL=INPUT,OUTPUT for a million tokens; a later one wins */
    uint64_t input_tokens, output_tokens;
    double cost;
    bool unpriced; /* a model without a price was used, so the cost is not known */
} bill;

bool bill_open(bill *out, const strlist *prices, error *err);
void bill_add(bill *b, const char *model, uint64_t input_tokens, uint64_t output_tokens);
bool bill_has_cost(const bill *b);
