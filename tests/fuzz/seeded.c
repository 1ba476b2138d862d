/* Drives a target where there is no libFuzzer: the same inputs on every machine, and no coverage to guide them.
 *
 *     fuzz_TARGET ROUNDS SEED...
 *
 * Runs each seed file and then ROUNDS mutants of them, and prints how many of each the parser took. An input
 * that aborts is left in the file "crash". */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"
#include "mutant.h"

enum { MAX_BYTES = 1 << 18, MAX_CHANGES = 3 };

static char room[MAX_BYTES];
static struct mutant mutant = {room, .capacity = sizeof room};

static void save_input(int signal_number)
{
    int file = creat("crash", 0644);
    _exit(write(file, mutant.bytes, mutant.length) < 0 ? 1 : 128 + signal_number);
}

static bool run(void)
{
    bool was_taken = fuzz(exact_copy((struct span){mutant.bytes, mutant.length}));
    arena_free(&scratch);
    return was_taken;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return fprintf(stderr, "usage: %s ROUNDS SEED...\n", argv[0]), 2;
    signal(SIGABRT, save_input);
    size_t rounds = strtoul(argv[1], NULL, 10), n_seeds = (size_t)argc - 2, taken[2] = {0};
    struct arena arena = {0};
    struct file *seeds = arena_alloc(&arena, n_seeds, sizeof *seeds);
    for (size_t i = 0; i < n_seeds; i++)
        EXPECT(seeds && TOOK(file_map(&arena, argv[2 + i], &seeds[i], &reason)));

    for (size_t i = 0; i < n_seeds + rounds; i++) {
        bool is_mutant = i >= n_seeds;
        replace_run(&mutant, 0, mutant.length, seeds[i % n_seeds].content);
        for (size_t changes = is_mutant ? 1 + below(&mutant, MAX_CHANGES) : 0; changes > 0; changes--)
            mutate(&mutant, seeds[below(&mutant, n_seeds)].content);
        bool was_taken = run();
        taken[is_mutant] += was_taken;
        if (!was_taken && !is_mutant)
            fprintf(stderr, "%s: %s\n", seeds[i].path, reason.message);
    }
    printf("%zu %zu\n", taken[0], taken[1]);
    arena_free(&arena);
    return 0;
}
