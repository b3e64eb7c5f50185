/* The tools that a model gets, from `ctrun mcp` or `ctrun agent`: those of the table in tools.c, or
 * else the skills. Listings and replies have the shapes of the Model Context Protocol. */
#pragma once

#include "client/client.h"
#include "tools/offer.h"

/* An array of {name, description, inputSchema...}, which the caller deletes. */
cJSON *tools_list(const offer *o, error *err);
bool tools_has(const offer *o, const char *name, error *err);
/* Drops the nulls that some models write for arguments that they do not want. A skill keeps them.
 */
void tools_tidy_arguments(const offer *o, cJSON *arguments);

typedef struct {
    const offer *offer;
    const cJSON *arguments; /* an object */
    client *client;
    client_call hooks; /* cancellation, progress and approval, for each call to the broker */
} tool_call;

/* `name` must have passed tools_has. Always returns a reply (tools/reply.h). */
cJSON *tools_call(const char *name, const tool_call *call);

/* The tools' own work, on arguments that fit their schema. Each returns a reply, or else NULL. */
cJSON *tool_run(const tool_call *call, error *err);
cJSON *tool_read_file(const tool_call *call, error *err);
cJSON *tool_write_file(const tool_call *call, error *err);
cJSON *tool_list_files(const tool_call *call, error *err);

/* Adds to a result's `notices` what the sink of --out would not write. */
void tool_note_refusals(cJSON *result, const tree_sink *sink);
