/* XXH3: as fast as memory, and good against accidents but not against an adversary. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* To hash several things, make each one's hash the seed of the next. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t bytes);
