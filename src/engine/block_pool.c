#include "engine/block_pool.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"

ingot_status block_pool_init(struct block_pool *pool, uint32_t n_blocks, ingot_error *err)
{
    *pool = (struct block_pool){.free_blocks = calloc(MAX(n_blocks, 1), sizeof(uint32_t)), .n_blocks = n_blocks};
    if (!pool->free_blocks)
        return FAIL_NO_MEMORY(err);
    for (uint32_t block = n_blocks; block > 0; block--)
        block_pool_release(pool, block - 1);
    return INGOT_OK;
}

void block_pool_free(struct block_pool *pool)
{
    free(pool->free_blocks);
}

uint32_t block_pool_take(struct block_pool *pool)
{
    assert(pool->n_free > 0);
    return pool->free_blocks[--pool->n_free];
}

void block_pool_release(struct block_pool *pool, uint32_t block)
{
    assert(pool->n_free < pool->n_blocks && block < pool->n_blocks);
    pool->free_blocks[pool->n_free++] = block;
}
