/* What has been said, in a form that belongs to no dialect. It is a JSON array of
 *
 *   {"role": "user", "text"}
 *   {"role": "assistant", "text", "calls": [{"id", "name", "arguments"}]}
 *   {"role": "tool", "text", "id", "failed"}
 *
 * `arguments` is text, since what a model writes there need not be JSON. */
#pragma once

#include "base/json.h"

/* `text` may be NULL. */
cJSON *message_new(const char *role, const char *text);
bool message_is_from(const cJSON *message, const char *role);
/* Starts a new paragraph. */
void message_add_text(cJSON *message, const char *text);
/* `arguments` is an object, or a string that should hold one. A missing `id` is made up. */
void message_add_call(cJSON *message, const char *id, const char *name, const cJSON *arguments);
/* A call's arguments, which the caller deletes; NULL unless they are an object. */
cJSON *message_call_arguments(const cJSON *call, error *err);

/* A copy that any endpoint accepts: no empty turn, no two turns of the user in a row and, unless
 * `with_tools`, earlier calls and their results as plain text. */
cJSON *conversation_for_model(const cJSON *messages, bool with_tools);

/* Where a named session's conversation is kept between tasks. */
typedef struct {
    char *path;
    FILE *lock;
} conversation_file;

/* Fails while another agent has it open. */
bool conversation_file_open(conversation_file *out, const char *session, error *err);
void conversation_file_free(conversation_file *f);
/* Appends to `messages`; there may be nothing yet. */
bool conversation_load(cJSON *messages, const conversation_file *f, error *err);
bool conversation_save(const conversation_file *f, const cJSON *messages, error *err);
