/* All that a batch says on stderr: notices and, on a terminal, a progress bar and a summary. */
#pragma once

#include "base/json.h"

typedef struct {
    pthread_mutex_t lock;
    bool on_terminal, has_bar;
    uint64_t started, size, covered, results;
    cJSON *statuses; /* how many results had each */
} meter;

/* `size` is that of the job file, or 0 if it is unknown. */
void meter_init(meter *m, uint64_t size);
void meter_free(meter *m);

void meter_count(meter *m, const cJSON *result);
/* This many more bytes of the job file are dealt with. */
void meter_advance(meter *m, uint64_t span);
void meter_draw(meter *m);
/* Replaces the bar with the summary. */
void meter_conclude(meter *m);

/* These fit `client_call`, with the meter as its context. */
void meter_say(void *context, const char *notice);
bool meter_ask(void *context, const cJSON *question);
