/* Drives a target by libFuzzer, whose own mutations take turns with those that keep JSON whole. */
#include "fuzz.h"
#include "mutant.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t length);
size_t LLVMFuzzerMutate(char *bytes, size_t length, size_t capacity);
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const char *bytes, size_t length, const char *donor, size_t donor_length, char *out,
                                 size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    fuzz((struct span){bytes, length});
    arena_free(&scratch);
    return 0;
}

size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t capacity, unsigned seed)
{
    struct mutant mutant = {bytes, length, capacity, seed};
    bool is_changed = below(&mutant, 3) == 0 && mutate_json(&mutant, exact_copy((struct span){bytes, length}));
    arena_free(&scratch);
    return is_changed ? mutant.length : LLVMFuzzerMutate(bytes, length, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const char *bytes, size_t length, const char *donor, size_t donor_length, char *out,
                                 size_t capacity, unsigned seed)
{
    struct mutant mutant = {out, .capacity = capacity, .chance = seed};
    replace_run(&mutant, 0, 0, (struct span){bytes, length});
    mutate(&mutant, (struct span){donor, donor_length});
    return mutant.length;
}
