#include "text/chat/run.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"

#ifdef INGOT_SANITIZED
enum { BLOCK_BYTES = 0 }; /* a sanitizer sees no bounds within a block */
#else
enum { BLOCK_BYTES = 64 << 10 };
#endif

static ingot_status catch_stop(struct run *run, void (*work)(struct run *run, void *context), void *context)
{
    if (setjmp(run->exit))
        return run->blame;
    work(run, context);
    return INGOT_OK;
}

ingot_status run_protected(struct run *run, void (*work)(struct run *run, void *context), void *context)
{
    /* Decimal points and the names of months must not follow the program's locale. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return FAIL_NO_MEMORY(run->err);
    locale_t previous = uselocale(plain);
    ingot_status status = catch_stop(run, work, context);
    uselocale(previous);
    freelocale(plain);
    return status;
}

void run_stop(struct run *run, ingot_status status, const char *format, ...)
{
    char cause[sizeof run->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (run->line)
        error_set(run->err, status, "chat template, line %u: %s", run->line, cause);
    else
        error_set(run->err, status, "chat request: %s", cause);
    run->blame = status;
    longjmp(run->exit, 1);
}

void *run_allocate(struct run *run, size_t count, size_t size)
{
    if (count > (((size_t)MAX_MEMORY_MIB << 20) - run->memory) / size)
        run_refuse(run, "it needs more than the limit of %d MiB of memory", MAX_MEMORY_MIB);
    size_t bytes = ROUND_UP(count * size, sizeof(uint64_t));
    run->memory += bytes;
    if (!run->spare || bytes > run->n_spare) {
        bool is_alone = bytes > BLOCK_BYTES / 8;
        char *block = malloc(is_alone ? bytes : BLOCK_BYTES);
        if (!block || !arena_adopt(&run->arena, block, free))
            run_stop(run, INGOT_NO_MEMORY, "out of memory");
        if (is_alone)
            return block;
        run->spare = block;
        run->n_spare = BLOCK_BYTES;
    }
    run->spare += bytes;
    run->n_spare -= bytes;
    return run->spare - bytes;
}
