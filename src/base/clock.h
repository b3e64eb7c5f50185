/* Time, and waiting for it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/units.h"

/* A deadline is a reading of clock_ms. */
#define NO_DEADLINE UINT64_MAX

/* Monotonic. */
uint64_t clock_us(void);
uint64_t clock_ms(void);

/* What poll(2) takes in order to wake at `deadline`. */
int clock_timeout(uint64_t deadline);
/* Waits on `condition`; false once `deadline` has passed. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

/* "2027-01-02T15:04:05Z" */
short_text format_time(time_t when);
