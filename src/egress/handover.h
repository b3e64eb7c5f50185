/* How the broker gives a connection to ctrun-egress: one message on a packet socket, which holds
 * one byte and these descriptors. */
#pragma once

enum {
    HANDOVER_STREAM,
    HANDOVER_DENIALS,
    HANDOVER_RULES, /* a file of JSON: `allow`, and `routes` with the fields of egress_route */
    HANDOVER_COUNT,
};
