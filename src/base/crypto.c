#include "base/crypto.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

sha256_digest sha256_of(bytes data)
{
    unsigned char raw[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)data.data, data.size, raw))
        abort();

    static const char digits[] = "0123456789abcdef";
    sha256_digest digest = {""};
    for (size_t i = 0; i < sizeof raw; i++) {
        digest.hex[2 * i] = digits[raw[i] >> 4];
        digest.hex[2 * i + 1] = digits[raw[i] & 15];
    }
    return digest;
}

char *base64_encode(bytes data)
{
    char *text = xcalloc(data.size / 3 + 2, 4);
    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)data.data, (int)data.size);
    return text;
}

bool base64_decode(buffer *out, const char *text)
{
    size_t size = strlen(text);
    if (size > INT_MAX)
        return false;

    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    if (!context)
        abort();
    unsigned char *room = (unsigned char *)buffer_reserve(out, size);
    int body = 0, tail = 0;
    EVP_DecodeInit(context);
    /* libcrypto takes '-' for the end of the text, as in PEM. */
    bool valid =
        !strchr(text, '-') &&
        EVP_DecodeUpdate(context, room, &body, (const unsigned char *)text, (int)size) >= 0 &&
        EVP_DecodeFinal(context, room + body, &tail) >= 0;
    EVP_ENCODE_CTX_free(context);
    buffer_commit(out, valid ? (size_t)(body + tail) : 0);
    return valid;
}
