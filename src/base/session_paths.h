/* Where sessions lie in the state folder. */
#pragma once

#include "base/strlist.h"

/* Folders are named by digests, so any name is safe. With a NULL name it is the principal's folder,
 * and with both NULL, that of all sessions. The caller frees it. */
char *session_folder(const char *state_folder, const char *principal, const char *name);
/* Appends the folders of a principal's sessions, or with NULL everyone's. */
void session_folders(strlist *out, const char *state_folder, const char *principal);

/* Where `ctrun agent` keeps a session's conversation, which the broker deletes with the session.
 * The caller frees it. */
char *conversation_path(const char *state_folder, const char *session);
