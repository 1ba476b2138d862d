#include "json_memory.h"

#include <jansson.h>
#include <malloc.h>
#include <stdatomic.h>

static _Thread_local struct account {
    size_t held;
    bool is_limited;
    enum json_shortage shortage;
} account;

/* Jansson 2.14 fails an assertion if its lexer's buffer, which doubles, cannot grow in the middle of a number. So the
 * limit is never met at a power of two, and a small one that malloc refuses is taken from a reserve. */
enum { RESERVE_BYTES = 64 };
static void *_Atomic reserve;

static bool is_power_of_two(size_t size)
{
    return (size & (size - 1)) == 0;
}

static bool is_past_limit(size_t size)
{
    return account.is_limited && !is_power_of_two(size) && account.held + size > (size_t)MAX_REQUEST_JSON_MIB << 20;
}

static void *allocate(size_t size)
{
    if (!account.shortage && is_past_limit(size))
        account.shortage = JSON_PAST_LIMIT;
    if (account.shortage)
        return NULL;
    void *memory = malloc(size);
    if (!memory && size <= RESERVE_BYTES && is_power_of_two(size))
        memory = atomic_exchange(&reserve, NULL);
    if (!memory)
        account.shortage = JSON_OUT_OF_MEMORY;
    account.held += malloc_usable_size(memory);
    return memory;
}

/* It may be older than the count. What json_dumps returns goes to free, and so stays in it. */
static void release(void *memory)
{
    size_t size = malloc_usable_size(memory);
    account.held -= size < account.held ? size : account.held;
    free(memory);
}

void json_memory_install(void)
{
    json_set_alloc_funcs(allocate, release);
    json_memory_restart(false);
}

void json_memory_restart(bool is_request)
{
    account = (struct account){.is_limited = is_request};
    if (!reserve)
        free(atomic_exchange(&reserve, malloc(RESERVE_BYTES)));
}

size_t json_memory_held(void)
{
    return account.held;
}

enum json_shortage json_memory_shortage(void)
{
    return account.shortage;
}
