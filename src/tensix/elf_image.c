#include "tensix/elf_image.h"

#include <elf.h>
#include <string.h>

#include "base/error.h"

static bool is_within(size_t size, uint64_t offset, uint64_t bytes)
{
    return offset <= size && bytes <= size - offset;
}

static ingot_status parse_header(const uint8_t *file, size_t size, Elf32_Ehdr *header, ingot_error *err)
{
    if (size < sizeof *header || memcmp(file, ELFMAG, SELFMAG) != 0)
        return FAIL(err, INGOT_BAD_FILE, "a kernel image is not an ELF file");
    memcpy(header, file, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS32 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_RISCV || header->e_type != ET_EXEC)
        return FAIL(err, INGOT_BAD_FILE, "a kernel image is not a 32-bit RISC-V executable");
    if (header->e_flags & EF_RISCV_RVC)
        return FAIL(err, INGOT_BAD_FILE, "a kernel image has compressed instructions, which a core takes for Tensix's");
    if (header->e_phentsize != sizeof(Elf32_Phdr) ||
        !is_within(size, header->e_phoff, header->e_phnum * sizeof(Elf32_Phdr)))
        return FAIL(err, INGOT_BAD_FILE, "a kernel image's program headers end past the file");
    return INGOT_OK;
}

ingot_status elf_parse(const uint8_t *file, size_t size, struct elf_image *image, ingot_error *err)
{
    Elf32_Ehdr header;
    TRY(parse_header(file, size, &header, err));
    *image = (struct elf_image){.entry = header.e_entry};
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf32_Phdr segment;
        memcpy(&segment, file + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD)
            continue;
        if (!is_within(size, segment.p_offset, segment.p_filesz) || segment.p_filesz > segment.p_memsz)
            return FAIL(err, INGOT_BAD_FILE, "a kernel image's segment ends past the file");
        if (image->n_segments == MAX_ELF_SEGMENTS)
            return FAIL(err, INGOT_BAD_FILE, "a kernel image has more than %d segments", MAX_ELF_SEGMENTS);
        image->segments[image->n_segments++] =
            (struct elf_segment){segment.p_paddr, segment.p_filesz, segment.p_memsz, file + segment.p_offset};
    }
    return INGOT_OK;
}

static bool read_section(const uint8_t *file, size_t size, size_t index, Elf32_Shdr *section)
{
    Elf32_Ehdr header;
    memcpy(&header, file, sizeof header);
    size_t offset = header.e_shoff + index * sizeof *section;
    if (index >= header.e_shnum || !is_within(size, offset, sizeof *section))
        return false;
    memcpy(section, file + offset, sizeof *section);
    return section->sh_type == SHT_NOBITS || is_within(size, section->sh_offset, section->sh_size);
}

bool elf_next_function(const uint8_t *file, size_t size, size_t *cursor, struct elf_function *function)
{
    Elf32_Shdr symbols = {0};
    Elf32_Shdr names;
    for (size_t index = 0; symbols.sh_type != SHT_SYMTAB; index++)
        if (!read_section(file, size, index, &symbols))
            return false;
    if (!read_section(file, size, symbols.sh_link, &names) || names.sh_type != SHT_STRTAB)
        return false;
    const char *text = (const char *)file + names.sh_offset;
    while (*cursor < symbols.sh_size / sizeof(Elf32_Sym)) {
        Elf32_Sym symbol;
        memcpy(&symbol, file + symbols.sh_offset + (*cursor)++ * sizeof symbol, sizeof symbol);
        if (ELF32_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < names.sh_size &&
            memchr(text + symbol.st_name, 0, names.sh_size - symbol.st_name)) {
            *function = (struct elf_function){symbol.st_value, symbol.st_size, text + symbol.st_name};
            return true;
        }
    }
    return false;
}
