/* Encrypts, hashes, derives a key, agrees on a secret and signs, and prints a digest of each result. */
#include <stdio.h>

#include "monocypher.h"

enum { SIZE = 128 * 1024, ARGON_BLOCKS = 512 };
static uint8_t plain[SIZE], sealed[SIZE], opened[SIZE];
static uint64_t argon_area[ARGON_BLOCKS * 128];

static void show(const char *title, const uint8_t *bytes, size_t size) {
    uint8_t digest[16];
    crypto_blake2b(digest, sizeof digest, bytes, size);
    printf("%s ", title);
    for (size_t i = 0; i < sizeof digest; i++)
        printf("%02x", digest[i]);
    printf("\n");
}

int main(void) {
    uint8_t key[32] = {1}, nonce[24] = {2}, mac[16];
    crypto_chacha20_x(plain, NULL, SIZE, key, nonce, 0);
    crypto_argon2_config config = {CRYPTO_ARGON2_ID, ARGON_BLOCKS, 2, 1};
    crypto_argon2_inputs inputs = {plain, plain + 16, 16, 16};
    crypto_argon2(key, sizeof key, argon_area, config, inputs, crypto_argon2_no_extras);
    show("argon2", key, sizeof key);

    crypto_aead_lock(sealed, mac, key, nonce, NULL, 0, plain, SIZE);
    if (crypto_aead_unlock(opened, mac, key, nonce, NULL, 0, sealed, SIZE))
        return 1;
    show("sealed", sealed, SIZE);
    show("opened", opened, SIZE);

    for (int round = 0; round < 4; round++) {
        uint8_t public_key[32], shared[32], secret[64], signature[64];
        crypto_x25519_public_key(public_key, plain + 32 * round);
        crypto_x25519(shared, key, public_key);
        show("x25519", shared, sizeof shared);
        crypto_eddsa_key_pair(secret, public_key, shared);
        crypto_eddsa_sign(signature, secret, sealed, 4096);
        if (crypto_eddsa_check(signature, public_key, sealed, 4096))
            return 2;
        show("eddsa", signature, sizeof signature);
    }
    return 0;
}
