/* A blob's id is its checksum: the SHA-256 of a large file, and Git's SHA-1 of any other. It is taken of what the disk
 * holds, so that it also covers what an earlier run left there, or a second writer that the lock did not stop. */
#include "hub_internal.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

ingot_status hub_checksum_start(struct pull *pull, const struct hub_file *file, struct hub_checksum *checksum)
{
    bool is_large = strlen(file->blob) == HUB_LARGE_BLOB_DIGITS;
    char preamble[32];
    size_t length = is_large ? 0 : (size_t)snprintf(preamble, sizeof preamble, "blob %" PRId64, file->size) + 1;
    hub_checksum_end(checksum);
    checksum->digest = EVP_MD_CTX_new();
    if (!checksum->digest || !EVP_DigestInit_ex(checksum->digest, is_large ? EVP_sha256() : EVP_sha1(), NULL) ||
        !EVP_DigestUpdate(checksum->digest, preamble, length))
        return FAIL(pull->err, INGOT_IO, "OpenSSL cannot take the checksum of %s", file->name);
    return INGOT_OK;
}

void hub_checksum_catch_up(struct hub_checksum *checksum, int descriptor)
{
    char piece[64 << 10];
    for (ssize_t size; (size = pread(descriptor, piece, sizeof piece, checksum->bytes)) > 0; checksum->bytes += size)
        EVP_DigestUpdate(checksum->digest, piece, (size_t)size);
}

bool hub_checksum_matches(struct hub_checksum *checksum, const struct hub_file *file)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    char digits[2 * EVP_MAX_MD_SIZE + 1] = "";
    EVP_DigestFinal_ex(checksum->digest, digest, &size);
    for (size_t i = 0; i < size; i++)
        snprintf(digits + 2 * i, sizeof "ff", "%02x", digest[i]);
    return strcmp(digits, file->blob) == 0;
}

void hub_checksum_end(struct hub_checksum *checksum)
{
    EVP_MD_CTX_free(checksum->digest);
    *checksum = (struct hub_checksum){0};
}
