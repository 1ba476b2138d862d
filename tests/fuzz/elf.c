/* A kernel's ELF file: its segments and its symbols. */
#include "fuzz.h"
#include "tensix/elf_image.h"

static bool is_within(struct span file, const void *start, size_t length)
{
    size_t offset = (uintptr_t)start - (uintptr_t)file.bytes;
    return offset <= file.length && length <= file.length - offset;
}

bool fuzz(struct span input)
{
    const uint8_t *file = (const uint8_t *)input.bytes;
    struct elf_image image;
    if (!TOOK(elf_parse(file, input.length, &image, &reason)))
        return false;
    for (const struct elf_segment *segment = image.segments; segment < image.segments + image.n_segments; segment++)
        EXPECT(is_within(input, segment->data, segment->file_bytes) && segment->file_bytes <= segment->memory_bytes);
    struct elf_function function;
    for (size_t cursor = 0; elf_next_function(file, input.length, &cursor, &function);)
        EXPECT(is_within(input, function.name, strlen(function.name) + 1));
    return true;
}
