#include "engine/block_pool.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"

ingot_status block_pool_init(struct block_pool *pool, uint32_t n_blocks, ingot_error *err)
{
    *pool = (struct block_pool){.free_blocks = calloc(MAX(n_blocks, 1), sizeof(uint32_t)),
                                .holders = calloc(MAX(n_blocks, 1), sizeof(uint32_t)),
                                .n_blocks = n_blocks};
    if (!pool->free_blocks || !pool->holders)
        return FAIL_NO_MEMORY(err);
    for (uint32_t block = n_blocks; block > 0; block--)
        pool->free_blocks[pool->n_free++] = block - 1;
    return INGOT_OK;
}

void block_pool_free(struct block_pool *pool)
{
    free(pool->free_blocks);
    free(pool->holders);
}

uint32_t block_pool_take(struct block_pool *pool)
{
    assert(pool->n_free > 0);
    return block_pool_share(pool, pool->free_blocks[--pool->n_free]);
}

uint32_t block_pool_share(struct block_pool *pool, uint32_t block)
{
    pool->holders[block]++;
    return block;
}

void block_pool_release(struct block_pool *pool, uint32_t block)
{
    assert(block < pool->n_blocks && pool->holders[block] > 0);
    if (--pool->holders[block] == 0)
        pool->free_blocks[pool->n_free++] = block;
}
