/* Inputs as files, for the parsers that open a path. */
#include <fcntl.h>
#include <ftw.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

enum { MAX_ZEROS = 1 << 24 };

static char folder[] = P_tmpdir "/ingot-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *position)
{
    (void)facts, (void)kind, (void)position;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

const char *path_of(const char *name)
{
    static bool is_made;
    EXPECT(is_made || (mkdtemp(folder) && atexit(remove_folder) == 0));
    is_made = true;
    return arena_format(&scratch, "%s/%s", folder, name);
}

static void replace(const char *name, struct span content, size_t zeros)
{
    const char *path = path_of(name);
    unlink(path); /* some file systems flush a file that is overwritten */
    if (content.length == 0)
        return;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    EXPECT(file >= 0 && write(file, content.bytes, content.length) == (ssize_t)content.length);
    EXPECT(ftruncate(file, (off_t)(content.length + zeros)) == 0 && close(file) == 0);
}

void put_file(const char *name, struct span *input)
{
    replace(name, next_part(input), 0);
}

void put_weights(const char *name, struct span *input)
{
    struct span header = next_part(input);
    if (span_starts_with(header, "{")) {
        uint64_t *framed = arena_alloc(&scratch, sizeof *framed + header.length, 1);
        *framed = header.length;
        memcpy(framed + 1, header.bytes, header.length);
        header = (struct span){(const char *)framed, sizeof *framed + header.length};
    }
    replace(name, header, strtoul(terminated(next_part(input)), NULL, 10) % MAX_ZEROS);
}

/* ASan knows nothing of where a mapped file ends. So the linker sends Ingot's mappings through these, which add a
 * page and poison all that is past the end. */
void *real_mmap(void *address, size_t length, int access, int flags, int file, off_t offset) __asm__("__real_mmap");
void *fenced_mmap(void *address, size_t length, int access, int flags, int file, off_t offset) __asm__("__wrap_mmap");
int real_munmap(void *address, size_t length) __asm__("__real_munmap");
int fenced_munmap(void *address, size_t length) __asm__("__wrap_munmap");

static size_t fence_after(size_t length)
{
    size_t page = (size_t)getpagesize();
    return ROUND_UP(length, page) + page - length;
}

void *fenced_mmap(void *address, size_t length, int access, int flags, int file, off_t offset)
{
    char *mapping = real_mmap(address, length + fence_after(length), access, flags, file, offset);
    if (mapping != MAP_FAILED)
        ASAN_POISON_MEMORY_REGION(mapping + length, fence_after(length));
    return mapping;
}

int fenced_munmap(void *address, size_t length)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)address + length, fence_after(length));
    return real_munmap(address, length + fence_after(length));
}
