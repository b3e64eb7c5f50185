/* Where `ctrun agent` keeps a session's conversation, which the broker deletes with the session. */
#pragma once

/* The caller frees it. */
char *conversation_path(const char *state_folder, const char *session);
