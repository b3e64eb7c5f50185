#include "base/clock.h"

#include <limits.h>
#include <sys/param.h>

uint64_t clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t clock_ms(void)
{
    return clock_us() / 1000;
}

int clock_timeout(uint64_t deadline)
{
    if (deadline == NO_DEADLINE)
        return -1;
    uint64_t now = clock_ms();
    return deadline > now ? (int)MIN(deadline - now, INT_MAX) : 0;
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
    struct timespec until = {(time_t)(deadline / 1000), (long)(deadline % 1000) * 1000000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

short_text format_time(time_t when)
{
    short_text out = {""};
    struct tm parts;
    if (gmtime_r(&when, &parts))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}
