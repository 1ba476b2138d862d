/* The subset construction: a state is the set of instructions at which the program's threads wait. */
#include "text/grammar/automaton.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"
#include "text/grammar/pattern.h"

enum { MAX_STATES = 1 << 13, MAX_STEPS = 1 << 23, STEPS_OF_A_LOOKUP = 8 };

static const struct character_range unwritten[] = {{0, 7}, {'\v', '\v'}, {0xe, 0x1f}, {0xd800, 0xdfff}};

struct threads {
    uint32_t count;
    uint16_t at[MAX_INSTRUCTIONS];
};

struct builder {
    struct program program;
    struct arena *arena, scratch;
    struct automaton *automaton;
    json_t *known; /* each state's number, under the bytes of its set */
    struct span sets[MAX_STATES];
    struct threads pending, waiting;
    uint32_t round, seen_in[MAX_INSTRUCTIONS];
    size_t steps;
    ingot_error *err;
};

static bool is_within(const struct character_range *ranges, size_t count, uint32_t character)
{
    for (size_t i = 0; i < count; i++)
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    return false;
}

static ingot_status check_size(const struct builder *builder)
{
    return builder->steps <= MAX_STEPS && builder->automaton->n_states < MAX_STATES
               ? INGOT_OK
               : FAIL(builder->err, INGOT_UNSUPPORTED, "it has too many states");
}

/* ---- Classes ---- */

static int compare_characters(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static ingot_status find_classes(struct builder *builder)
{
    const struct program *program = &builder->program;
    struct automaton *automaton = builder->automaton;
    size_t n_ranges = program->n_ranges + COUNT_OF(unwritten);
    uint32_t *starts = automaton->class_starts = arena_alloc(builder->arena, 2 * n_ranges + 1, sizeof *starts);
    if (!starts)
        return FAIL_NO_MEMORY(builder->err);
    for (size_t i = 0; i < n_ranges; i++) {
        struct character_range range = i < program->n_ranges ? program->ranges[i] : unwritten[i - program->n_ranges];
        starts[2 * i] = range.first;
        starts[2 * i + 1] = range.last + 1;
    }
    starts[2 * n_ranges] = LAST_CHARACTER + 1;
    qsort(starts, 2 * n_ranges + 1, sizeof *starts, compare_characters);
    for (size_t i = 1; i <= 2 * n_ranges; i++)
        if (starts[i] != starts[automaton->n_classes])
            starts[++automaton->n_classes] = starts[i];
    for (uint32_t character = 0, class_index = 0; character < COUNT_OF(automaton->ascii_classes); character++) {
        class_index += character == starts[class_index + 1];
        automaton->ascii_classes[character] = (uint8_t)class_index;
    }
    return INGOT_OK;
}

/* ---- Threads ---- */

static void spawn(struct builder *builder, uint32_t at)
{
    if (builder->seen_in[at] != builder->round)
        builder->pending.at[builder->pending.count++] = (uint16_t)at;
    builder->seen_in[at] = builder->round;
}

/* Runs the spawned threads until each waits for a character or the end. Returns the parts that still have one, or at
 * the end of the text those that match. */
static uint32_t settle(struct builder *builder, bool is_start, bool is_end)
{
    uint32_t parts = 0;
    for (builder->waiting.count = 0; builder->pending.count > 0; builder->steps++) {
        uint32_t at = builder->pending.at[--builder->pending.count];
        const struct instruction *instruction = &builder->program.instructions[at];
        enum operation operation = instruction->operation;
        if (operation == JUMP || operation == FORK)
            spawn(builder, at + (uint32_t)instruction->offset);
        if (operation == PASS || operation == FORK || (operation == AT_START && is_start) ||
            (operation == AT_END && is_end)) {
            spawn(builder, at + 1);
        } else if (is_end ? operation == MATCH : operation != JUMP && operation != AT_START) {
            builder->waiting.at[builder->waiting.count++] = (uint16_t)at;
            parts |= 1U << instruction->part;
        }
    }
    builder->round++;
    return parts;
}

static int compare_threads(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

/* The state that the spawned threads come to, which may be a new one. */
static ingot_status find_state(struct builder *builder, bool is_start, uint16_t *state)
{
    *state = DEAD_STATE;
    if (builder->program.wanted_parts & ~settle(builder, is_start, false))
        return check_size(builder);
    struct threads *waiting = &builder->waiting;
    qsort(waiting->at, waiting->count, sizeof *waiting->at, compare_threads);
    builder->steps += STEPS_OF_A_LOOKUP + 2 * waiting->count;
    struct span set = {(const char *)waiting->at, waiting->count * sizeof *waiting->at};
    *state = (uint16_t)json_integer_value(json_object_getn(builder->known, set.bytes, set.length));
    if (*state == DEAD_STATE) {
        *state = (uint16_t)builder->automaton->n_states++;
        char *copy = arena_alloc(&builder->scratch, set.length, 1);
        if (!copy || json_object_setn_new_nocheck(builder->known, set.bytes, set.length, json_integer(*state)) != 0)
            return FAIL_NO_MEMORY(builder->err);
        builder->sets[*state] = (struct span){memcpy(copy, set.bytes, set.length), set.length};
    }
    return check_size(builder);
}

/* ---- States ---- */

static ingot_status explore(struct builder *builder, uint32_t state)
{
    const struct program *program = &builder->program;
    struct automaton *automaton = builder->automaton;
    automaton->next = arena_grow(builder->arena, automaton->next, state, automaton->n_classes * sizeof(uint16_t));
    automaton->distances = arena_grow(builder->arena, automaton->distances, state, sizeof(uint32_t));
    if (!automaton->next || !automaton->distances)
        return FAIL_NO_MEMORY(builder->err);
    const uint16_t *threads = (const uint16_t *)builder->sets[state].bytes;
    size_t n_threads = builder->sets[state].length / sizeof *threads;

    for (size_t i = 0; i < n_threads; i++)
        spawn(builder, threads[i]);
    automaton->distances[state] = settle(builder, false, true) == program->wanted_parts ? 0 : UINT32_MAX;

    for (uint32_t class_index = 0; class_index < automaton->n_classes; class_index++) {
        uint32_t character = automaton->class_starts[class_index];
        if (is_within(unwritten, COUNT_OF(unwritten), character))
            continue;
        for (size_t i = 0; i < n_threads; i++) {
            const struct instruction *set = &program->instructions[threads[i]];
            bool is_in = is_within(program->ranges + set->first_range, set->n_ranges, character);
            if (set->operation == (is_in ? ONE_OF : NOT_ONE_OF))
                spawn(builder, threads[i] + 1U);
            builder->steps += 1 + set->n_ranges / 4;
        }
        TRY(find_state(builder, false, &automaton->next[state * automaton->n_classes + class_index]));
    }
    return INGOT_OK;
}

/* Most edges lead to later states, so few passes are needed from the last to the first. */
static ingot_status measure_distances(struct builder *builder)
{
    struct automaton *automaton = builder->automaton;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t edge = automaton->n_states * automaton->n_classes; edge-- > 0; builder->steps++) {
            uint32_t *distance = &automaton->distances[edge / automaton->n_classes];
            uint32_t onward = automaton->distances[automaton->next[edge]];
            if (onward != UINT32_MAX && onward + 1 < *distance) {
                *distance = onward + 1;
                has_changed = true;
            }
        }
        TRY(check_size(builder));
    }
    return INGOT_OK;
}

static ingot_status build(struct builder *builder, const json_t *patterns)
{
    struct automaton *automaton = builder->automaton;
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const json_t *pattern = json_array_get(patterns, i);
        TRY(pattern_compile(&builder->program, (struct span){json_string_value(pattern), json_string_length(pattern)},
                            builder->err));
    }
    TRY(find_classes(builder));
    for (uint32_t part = 0; part < builder->program.n_parts; part++)
        spawn(builder, builder->program.starts[part]);
    uint16_t first;
    TRY(find_state(builder, true, &first));
    automaton->n_states = FIRST_STATE + 1; /* with no threads, if the first is dead too */
    for (uint32_t state = 0; state < automaton->n_states; state++)
        TRY(explore(builder, state));
    return measure_distances(builder);
}

ingot_status automaton_build(struct arena *arena, const json_t *patterns, struct automaton *automaton, size_t *steps,
                             ingot_error *err)
{
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return FAIL_NO_MEMORY(err);
    *automaton = (struct automaton){.n_states = FIRST_STATE};
    builder->arena = arena;
    builder->automaton = automaton;
    builder->known = json_object();
    builder->round = 1;
    builder->err = err;
    ingot_status status = build(builder, patterns);
    *steps += builder->steps + builder->program.n_instructions + sizeof *builder / 256;
    json_decref(builder->known);
    arena_free(&builder->scratch);
    free(builder);
    return status;
}

/* ---- Running ---- */

static uint32_t class_of(const struct automaton *automaton, uint32_t character)
{
    if (character < COUNT_OF(automaton->ascii_classes))
        return automaton->ascii_classes[character];
    uint32_t low = 0;
    for (uint32_t high = automaton->n_classes; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        *(automaton->class_starts[middle] <= character ? &low : &high) = middle;
    }
    return low;
}

uint32_t automaton_next(const struct automaton *automaton, uint32_t state, uint32_t first, uint32_t last, uint32_t room)
{
    const uint16_t *next = automaton->next + state * automaton->n_classes;
    for (uint32_t class_index = class_of(automaton, first); automaton->class_starts[class_index] <= last; class_index++)
        if (automaton->distances[next[class_index]] <= room)
            return next[class_index];
    return DEAD_STATE;
}
