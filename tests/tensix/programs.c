/* The embedded ELF files, as the loader parses them, against readelf. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tensix/elf_image.h"
#include "tensix/protocol/l1_map.h"
#include "testing.h"

static uint32_t next_hex(char **text)
{
    return (uint32_t)strtoul(*text, text, 16);
}

static void assert_segment_is(const struct elf_segment *segment, const uint8_t *file, char *columns)
{
    assert_int_equal(segment->data - file, next_hex(&columns));
    (void)next_hex(&columns); /* the virtual address */
    assert_int_equal(segment->address, next_hex(&columns));
    assert_int_equal(segment->file_bytes, next_hex(&columns));
    assert_int_equal(segment->memory_bytes, next_hex(&columns));
}

static void assert_agrees_with_readelf(const ingot_program_image *source)
{
    ingot_error err;
    struct elf_image image;
    assert_ok(elf_parse(source->elf, source->size, &image, &err));

    char path[] = "/tmp/ingot-kernel-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, source->elf, source->size), source->size);
    close(file);
    char line[256];
    (void)snprintf(line, sizeof line, "LC_ALL=C '%s' --wide --segments %s", READELF, path);
    FILE *listing = popen(line, "r"); // NOLINT(cert-env33-c): the command holds nothing from outside
    assert_non_null(listing);

    uint32_t entries = 0;
    uint32_t segments = 0;
    while (fgets(line, sizeof line, listing)) {
        char *entry = strstr(line, "Entry point");
        char *load = strstr(line, " LOAD ");
        if (entry) {
            assert_int_equal(image.entry, strtoul(entry + strlen("Entry point"), NULL, 16));
            entries++;
        } else if (load) {
            assert_true(segments < image.n_segments);
            assert_segment_is(&image.segments[segments++], source->elf, load + strlen(" LOAD "));
        }
    }
    assert_int_equal(pclose(listing), 0);
    unlink(path);
    assert_int_equal(entries, 1);
    assert_int_equal(segments, image.n_segments);
    assert_int_equal(image.entry, L1_CODE(source->processor));
}

static void test_every_image(void **state)
{
    (void)state;
    const ingot_program *program = ingot_program_at(0);
    assert_int_equal(program->n_images, PROCESSOR_COUNT);
    assert_int_equal(program->processor_mask, 0x1F);
    for (size_t i = 0; i < program->n_images; i++) {
        assert_int_equal(program->images[i].processor, i);
        assert_agrees_with_readelf(&program->images[i]);
    }
    assert_null(ingot_program_at(1));
}

static void test_a_cut_off_image_is_refused(void **state)
{
    (void)state;
    ingot_error err;
    struct elf_image image;
    const ingot_program_image *source = &ingot_program_at(0)->images[0];
    assert_ok(elf_parse(source->elf, source->size, &image, &err));
    size_t needed = (size_t)(image.segments[0].data - source->elf) + image.segments[0].file_bytes;
    for (size_t size = 0; size < needed; size++)
        assert_refused(elf_parse(source->elf, size, &image, &err), INGOT_BAD_FILE, "a kernel image");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_image),
        cmocka_unit_test(test_a_cut_off_image_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
