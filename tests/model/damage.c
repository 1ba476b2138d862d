/* Cut-off files, corrupt files and failing allocations. These say the most under ASan and UBSan. */
#include "fixture.h"

static const struct {
    const char *file, *model;
} targets[] = {
    {GGUF_PATH, GGUF_PATH},
    {"model.safetensors", FOLDER_PATH},
    {"config.json", FOLDER_PATH},
    {"tokenizer.json", FOLDER_PATH},
};

enum { HEADER_BYTES = 1500, MAX_FILE_BYTES = 1 << 16 };

/* Writes the sound models, and reads one of their files back. */
static size_t read_sound(const char *path, uint8_t *bytes)
{
    write_gguf(NULL, NULL);
    write_folder(NULL, NULL);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t length = fread(bytes, 1, MAX_FILE_BYTES, file);
    fclose(file);
    return length;
}

static void every_cut_is_refused(void **state)
{
    (void)state;
    static uint8_t bytes[MAX_FILE_BYTES];
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        size_t length = read_sound(targets[i].file, bytes);
        bool is_json = strstr(targets[i].file, ".json");
        for (size_t cut = 0; cut < length; cut += cut < HEADER_BYTES || length - cut < 100 ? 1 : 97) {
            write_file(targets[i].file, bytes, cut);
            assert_open_refused(targets[i].model, INGOT_BAD_FILE, cut > 8 && !is_json ? "is cut off" : targets[i].file);
        }
    }
}

/* If the model opens, reads all its weights and uses its tokeniser. */
static ingot_status open_and_use(const char *path)
{
    ingot_error err = {0};
    struct model *model;
    struct token_list tokens = {0};
    ingot_status status = model_open(path, &model, &err);
    for (size_t i = 0; status == INGOT_OK && i < model->n_tensors; i++) {
        float row[64];
        assert_in_range(model->tensors[i].columns, 1, COUNT_OF(row));
        for (uint32_t r = 0; r < model->tensors[i].rows; r++)
            tensor_row_to_float(&model->tensors[i], r, row);
    }
    if (status == INGOT_OK && model->tokenizer)
        status = tokenizer_encode(model->tokenizer, "aab ab é<x>", strlen("aab ab é<x>"), 0, &tokens, &err);
    assert_int_equal(err.status, status);
    assert_true(status == INGOT_OK || err.message[0] != '\0');
    free(tokens.ids);
    model_close(model);
    return status;
}

static void corruption_is_refused_or_harmless(void **state)
{
    (void)state;
    static const uint8_t telling[] = {0, 1, 8, 9, 0x7f, 0x80, 0xff, '0', '1', '9', '-', 'e'};
    static uint8_t sound[MAX_FILE_BYTES], bytes[MAX_FILE_BYTES];
    enum { ROUNDS = 1500 };
    uint32_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        size_t length = read_sound(targets[i].file, sound), refused = 0;
        for (int round = 0; round < ROUNDS && length > 0; round++) {
            memcpy(bytes, sound, length);
            for (int n = 0; n <= round % 3; n++) {
                uint32_t byte = next_random(&seed);
                bytes[next_random(&seed) % MIN(length, HEADER_BYTES)] =
                    round % 2 ? (uint8_t)byte : telling[byte % sizeof telling];
            }
            write_file(targets[i].file, bytes, length);
            refused += open_and_use(targets[i].model) != INGOT_OK;
        }
        assert_in_range(refused, ROUNDS / 2, ROUNDS - 1);
    }
}

/* The linker sends Ingot's own allocations through these. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

static long allocations_before_failure = -1;

void *failing_malloc(size_t size)
{
    return allocations_before_failure-- == 0 ? NULL : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size)
{
    return allocations_before_failure-- == 0 ? NULL : real_calloc(count, size);
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    write_gguf(NULL, NULL);
    write_folder(NULL, NULL);
    for (size_t i = 0; i < 2; i++) {
        long sound = 0;
        for (bool failed = true; failed; sound++) {
            allocations_before_failure = sound;
            ingot_status status = open_and_use(targets[i].model);
            failed = allocations_before_failure < 0;
            allocations_before_failure = -1;
            assert_int_equal(status, failed ? INGOT_NO_MEMORY : INGOT_OK);
        }
        assert_true(sound > 50);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_cut_is_refused),
        FIXTURE_TEST(corruption_is_refused_or_harmless),
        FIXTURE_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
