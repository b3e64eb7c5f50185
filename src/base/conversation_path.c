#include "base/conversation_path.h"

#include "base/crypto.h"

char *conversation_path(const char *state_folder, const char *session)
{
    return xformat("%s/conversations/%s.json", state_folder, sha256_of(bytes_of(session)).hex);
}
