#include "http/rate.h"

#include <sys/param.h>

uint64_t rate_take(uint64_t *repaid_us, rate limit, uint64_t now_us)
{
    uint64_t cost = limit.period_ms * 1000 / limit.count;
    uint64_t repaid = MAX(*repaid_us, now_us) + cost, latest = now_us + cost * limit.count;
    if (repaid > latest)
        return repaid - latest;
    *repaid_us = repaid;
    return 0;
}
