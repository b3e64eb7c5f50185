/* The calls that a broker can open. Each takes the frame that opens its channel. */
#pragma once

#include "guest/channel.h"

void run_open(guest *g, const frame *f);
void put_open(guest *g, const frame *f);
void get_open(guest *g, const frame *f);
void reset_open(guest *g, const frame *f);
