#include "chance.h"

#include <sys/random.h>
#include <time.h>

uint64_t random_bits(void)
{
    uint64_t bits;
    return getentropy(&bits, sizeof bits) == 0 ? bits : (uint64_t)clock();
}

void random_name(char *name, size_t size)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    enum { BASE = sizeof alphabet - 1, LETTERS_PER_DRAW = 10 };
    uint64_t bits = 0;
    for (size_t i = 0; i + 1 < size; i++) {
        bits = i % LETTERS_PER_DRAW == 0 ? random_bits() : bits / BASE;
        name[i] = alphabet[bits % BASE];
    }
    name[size - 1] = '\0';
}
