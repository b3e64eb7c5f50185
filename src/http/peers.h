/* The clients' connections. Each has a thread, so these functions decide who keeps one.
 *
 * A connection is a stranger's until a request on it is admitted. Strangers have a few seconds and
 * a share of the connections; past that share the oldest goes, so they cannot keep a newcomer out.
 * Each tenant has a share too. */
#pragma once

#include "http/tenants.h"

enum { PEERS_MOST = 4096 };

typedef struct peer peer;

bool peers_start(error *err);
/* `fd` stays the caller's, and must stay open until peer_close. */
peer *peer_open(int fd);
void peer_close(peer *p);

/* Makes the connection the tenant's, and busy. False if it has `most` busy ones already. */
bool peer_claim(peer *p, const tenant *owner, size_t most);
/* A tenant's connection is cut unless this is called again within `ms`; 0 is no limit. */
void peer_allow(peer *p, uint64_t ms);
/* Its request has ended. */
void peer_rest(peer *p);
void peer_cut(peer *p);

/* A descriptor that becomes readable when the client hangs up, or at peers_cancel_all; or -1. */
int peer_cancellation(peer *p, error *err);

/* Cuts the connections whose time is up, and returns how many are busy. */
size_t peers_sweep(void);
void peers_cancel_all(void);
