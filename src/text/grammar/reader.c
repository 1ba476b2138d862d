#include "text/grammar/reader.h"

#include <stdlib.h>

#include "base/numeric.h"

bool reader_open(struct reader *reader, const struct rules *rules)
{
    size_t bytes = (size_t)MIN(rules->n_shapes, MAX_BRANCHES) * (MAX_NESTING + 1) * sizeof(struct cursor);
    *reader = (struct reader){.rules = rules,
                              .now.cursors = malloc(bytes),
                              .kept.cursors = malloc(bytes),
                              .marks = calloc(rules->n_shapes, sizeof *reader->marks)};
    return reader->now.cursors && reader->kept.cursors && reader->marks;
}

void reader_close(struct reader *reader)
{
    free(reader->now.cursors);
    free(reader->kept.cursors);
    free(reader->marks);
}

static void copy_unshared(struct reader *reader, struct stack *to, const struct stack *from)
{
    uint32_t first = from->starts[reader->n_shared];
    memcpy(to->cursors + first, from->cursors + first, (from->starts[from->n_levels] - first) * sizeof *to->cursors);
    for (uint32_t level = reader->n_shared + 1; level <= from->n_levels; level++)
        to->starts[level] = from->starts[level];
    reader->n_shared = to->n_levels = from->n_levels;
}

void reader_keep(struct reader *reader)
{
    copy_unshared(reader, &reader->kept, &reader->now);
}

void reader_rewind(struct reader *reader)
{
    copy_unshared(reader, &reader->now, &reader->kept);
}

static enum move move_cursor(struct reader *reader, struct cursor *cursor, uint8_t byte, uint32_t depth)
{
    reader->work += cursor_cost(cursor);
    return cursor_take(cursor, byte, depth);
}

/* Adds to the top level the shapes of the rule that start with this byte. Past the limit, some valid texts are lost. */
static void enter(struct reader *reader, const struct rule *rule, uint8_t byte)
{
    struct stack *stack = &reader->now;
    uint32_t depth = stack->n_levels - 1, *end = &stack->starts[depth + 1];
    reader->work += rule->n_branches;
    for (uint32_t i = 0; i < rule->n_branches && *end - stack->starts[depth] < MAX_BRANCHES; i++) {
        struct cursor cursor = {.shape = rule->branches[i].shape};
        uint64_t *mark = &reader->marks[cursor.shape->index];
        if (*mark != reader->mark && depth + cursor.shape->height <= MAX_NESTING &&
            move_cursor(reader, &cursor, byte, depth))
            stack->cursors[(*end)++] = cursor;
        *mark = reader->mark;
    }
}

static bool descend(struct reader *reader, uint8_t byte)
{
    struct stack *stack = &reader->now;
    uint32_t depth = stack->n_levels++, start = stack->starts[depth];
    stack->starts[depth + 1] = start;
    reader->mark++;
    if (depth == 0)
        enter(reader, reader->rules->root, byte);
    for (uint32_t i = depth > 0 ? stack->starts[depth - 1] : start; i < start; i++)
        enter(reader, stack->cursors[i].container.awaited, byte);
    return stack->starts[depth + 1] > start;
}

static bool has_marked_shape(struct reader *reader, const struct rule *rule)
{
    reader->work += rule->n_branches;
    for (uint32_t i = 0; i < rule->n_branches; i++)
        if (reader->marks[rule->branches[i].shape->index] == reader->mark)
            return true;
    return false;
}

/* Ends the innermost value, and keeps those of the cursors around it that awaited a shape that it had. */
static bool ascend(struct reader *reader)
{
    struct stack *stack = &reader->now;
    uint32_t depth = --stack->n_levels;
    if (depth == 0)
        return false;
    reader->n_shared = MIN(reader->n_shared, depth - 1);
    reader->mark++;
    for (uint32_t i = stack->starts[depth]; i < stack->starts[depth + 1]; i++)
        if (cursor_is_complete(&stack->cursors[i]))
            reader->marks[stack->cursors[i].shape->index] = reader->mark;
    uint32_t end = stack->starts[depth - 1];
    for (uint32_t i = end; i < stack->starts[depth]; i++)
        if (has_marked_shape(reader, stack->cursors[i].container.awaited))
            stack->cursors[end++] = stack->cursors[i];
    stack->starts[depth] = end;
    return end > stack->starts[depth - 1];
}

/* Only the byte after a number shows that it has ended, so every value ends that way. */
bool reader_take(struct reader *reader, uint8_t byte)
{
    struct stack *stack = &reader->now;
    if (stack->n_levels == 0)
        return descend(reader, byte);
    do {
        uint32_t depth = stack->n_levels - 1, end = stack->starts[depth];
        enum move agreed = REFUSED;
        reader->n_shared = MIN(reader->n_shared, depth);
        for (uint32_t i = end; i < stack->starts[depth + 1]; i++) {
            struct cursor moved = stack->cursors[i];
            enum move move = move_cursor(reader, &moved, byte, depth);
            if (move != REFUSED) {
                stack->cursors[end++] = moved;
                agreed = move;
            }
        }
        if (agreed != REFUSED) {
            stack->starts[depth + 1] = end;
            return agreed == TAKEN || descend(reader, byte);
        }
    } while (ascend(reader));
    return false;
}

bool reader_is_complete(const struct reader *reader)
{
    for (uint32_t i = 0; reader->now.n_levels == 1 && i < reader->now.starts[1]; i++)
        if (cursor_is_complete(&reader->now.cursors[i]))
            return true;
    return false;
}

int64_t reader_plain_room(const struct reader *reader)
{
    const struct stack *stack = &reader->now;
    int64_t most = -1;
    for (uint32_t i = stack->starts[MAX(stack->n_levels, 1) - 1]; i < stack->starts[stack->n_levels]; i++) {
        int64_t room = cursor_plain_room(&stack->cursors[i]);
        if (room < 0)
            return -1;
        most = MAX(most, room);
    }
    return most;
}
