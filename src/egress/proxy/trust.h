/* The certificate authorities that servers are verified against. */
#pragma once

#include <curl/curl.h>

/* Either may be NULL. The strings last as long as the process. */
typedef struct {
    const char *file, *folder;
} trust_store;

/* SSL_CERT_FILE and SSL_CERT_DIR if either is set, and otherwise the system's. */
trust_store trust_locate(void);
void trust_apply(CURL *curl);
