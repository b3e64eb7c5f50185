/* The APIs that a model may be reached by. Each is a row that translates to and from the messages
 * of conversation.h. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *model, *system;
    const cJSON *messages;
    const cJSON *tools;  /* [{name, description, inputSchema}], or NULL */
    uint64_t max_tokens; /* 0 leaves it to the dialect */
} prompt;

typedef struct {
    cJSON *message; /* the caller provides an empty one */
    uint64_t input_tokens, output_tokens;
    bool cut_short; /* by the limit on tokens */
} reply;

typedef struct {
    const char *name;
    const char *key_variable, *url_variable;
    const char *default_url, *path;
    const char *fixed_header; /* or NULL */
    void (*write)(cJSON *body, const prompt *p);
    /* False if `body` is not a reply of this dialect. */
    bool (*read)(reply *out, const cJSON *body);
} dialect;

extern const dialect dialect_openai, dialect_anthropic;
/* Ends in NULL. The first is the default. */
extern const dialect *const dialects[];

/* NULL gives the default. */
const dialect *dialect_find(const char *name, error *err);

/* For the dialects: appends `{key: value}` to `array`, and returns it. */
cJSON *dialect_add(cJSON *array, const char *key, const char *value);
/* Copies a tool's name and description, and its schema as `schema_key`. */
void dialect_describe_tool(cJSON *out, const cJSON *tool, const char *schema_key);
/* Takes the text from `content`, which is a string or a list of blocks. */
void dialect_read_text(cJSON *message, const cJSON *content);
