/* Preloaded into a program, makes one of its allocations fail. $FAILING_MALLOC names a file that holds a struct tally,
 * which the test sets and reads, also while the program runs. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct tally {
    _Atomic uint64_t count;  /* of allocations so far */
    _Atomic uint64_t doomed; /* the one that fails, counted from 1 */
};

static struct tally *tally;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): glibc's names for its own allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

__attribute__((constructor)) static void map_tally(void)
{
    const char *path = getenv("FAILING_MALLOC");
    int descriptor = path ? open(path, O_RDWR) : -1;
    void *mapping = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        abort();
    close(descriptor);
    tally = mapping;
}

static bool is_doomed(void)
{
    if (!tally || ++tally->count != tally->doomed)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return is_doomed() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return is_doomed() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return is_doomed() ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_doomed() ? NULL : __libc_memalign(alignment, size);
}
