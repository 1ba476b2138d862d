#include "json_memory.h"

#include <jansson.h>
#include <malloc.h>

static _Thread_local struct account {
    size_t held;
    bool is_limited;
    enum json_shortage shortage;
} account;

static void *allocate(size_t size)
{
    if (account.is_limited && account.held + size > (size_t)MAX_REQUEST_JSON_MIB << 20)
        account.shortage = JSON_PAST_LIMIT;
    if (account.shortage)
        return NULL;
    void *memory = malloc(size);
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
}

void json_memory_restart(bool is_request)
{
    account = (struct account){.is_limited = is_request};
}

size_t json_memory_held(void)
{
    return account.held;
}

enum json_shortage json_memory_shortage(void)
{
    return account.shortage;
}
