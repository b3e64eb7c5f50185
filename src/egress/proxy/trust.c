#include "egress/proxy/trust.h"

#include <stdlib.h>

trust_store trust_locate(void)
{
    trust_store chosen = {getenv("SSL_CERT_FILE"), getenv("SSL_CERT_DIR")};
    if (chosen.file || chosen.folder)
        return chosen;

    /* OpenSSL parses all of a bundle for each connection, which takes tens of milliseconds. From a
     * folder it reads only the one certificate that it needs. */
    const curl_version_info_data *built_in = curl_version_info(CURLVERSION_NOW);
    return built_in->capath ? (trust_store){.folder = built_in->capath}
                            : (trust_store){.file = built_in->cainfo};
}

void trust_apply(CURL *curl)
{
    trust_store store = trust_locate();
    curl_easy_setopt(curl, CURLOPT_CAINFO, store.file);
    curl_easy_setopt(curl, CURLOPT_CAPATH, store.folder);
}
