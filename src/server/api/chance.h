/* Seeds and identifiers. Neither is a secret. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t random_bits(void);

/* Fills `size` bytes with letters and digits, and a terminator. */
void random_name(char *name, size_t size);
