/* Which of the cache's blocks, or of the slots of state, are free. They themselves are on the device. */
#pragma once

#include "ingot.h"

struct block_pool {
    uint32_t *free_blocks; /* a stack: the block released last is the likeliest to be resident */
    uint32_t *holders;     /* by block; one that several hold is not written */
    uint32_t n_free, n_blocks;
};

ingot_status block_pool_init(struct block_pool *pool, uint32_t n_blocks, ingot_error *err);
void block_pool_free(struct block_pool *pool);

/* The pool must have a free block. */
uint32_t block_pool_take(struct block_pool *pool);
uint32_t block_pool_share(struct block_pool *pool, uint32_t block); /* one more holder; returns the block */
void block_pool_release(struct block_pool *pool, uint32_t block);
