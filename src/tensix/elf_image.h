/* What the loader needs of a 32-bit RISC-V ELF file. */
#pragma once

#include "ingot.h"

enum { MAX_ELF_SEGMENTS = 8 };

struct elf_segment {
    uint32_t address;
    uint32_t file_bytes, memory_bytes; /* what is past the file's part, the program zeroes itself */
    const uint8_t *data;
};

struct elf_image {
    uint32_t entry;
    uint32_t n_segments;
    struct elf_segment segments[MAX_ELF_SEGMENTS];
};

/* The segments point into `file`. */
ingot_status elf_parse(const uint8_t *file, size_t size, struct elf_image *image, ingot_error *err);

struct elf_function {
    uint32_t address, bytes;
    const char *name; /* in the file */
};

/* Walks the symbols of a file that elf_parse accepts, from a `cursor` of 0. False past the last. */
bool elf_next_function(const uint8_t *file, size_t size, size_t *cursor, struct elf_function *function);
