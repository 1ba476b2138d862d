/* The stages that carry state from one position to the next. */
#pragma once

#include "cuda/kernels/operands.h"

enum { COLUMN_LANES = 8, TASK_COLUMNS = THREADS / COLUMN_LANES };

DEVICE float *state_in(const struct recurrence *recurrence, uint32_t slot)
{
    return slot == NO_STATE ? NULL : recurrence->state + slot * recurrence->slot_values;
}

/* The state is the inputs before a sequence's first row, oldest first. So no row waits for another. */
DEVICE void run_convolution(const struct stage *stage, struct tasks tasks)
{
    const struct recurrence *recurrence = &stage->recurrence;
    size_t width = stage->result.width;
    uint32_t row, column, earlier = recurrence->taps - 1;
    FOR_EACH_TASK (task, tasks) {
        if (!find_value(stage, task, &row, &column))
            continue;
        const struct pass_sequence *sequence = &this_pass()->sequences[this_pass()->rows[row].sequence];
        const float *before = state_in(recurrence, sequence->start_slot);
        float *after = state_in(recurrence, this_pass()->rows[row].end_slot), sum = 0;
        for (uint32_t tap = 0; tap <= earlier; tap++) {
            uint32_t place = row - sequence->first_row + tap;
            float input = place >= earlier ? stage->operand.a[(row + tap - earlier) * width + column]
                          : before         ? before[place * width + column]
                                           : 0;
            sum += recurrence->weight[tap * width + column] * input;
            if (after && tap > 0)
                after[(tap - 1) * width + column] = input;
        }
        stage->result.out[row * width + column] = sum * sigmoid_of(sum);
    }
}

DEVICE uint32_t delta_rule_tasks(const struct stage *stage)
{
    return this_pass()->n_sequences * DIV_UP(stage->result.width, TASK_COLUMNS);
}

/* A lane's share of a query or a key. Returns what brings the whole to length 1. */
DEVICE float read_direction(uint32_t held, const struct stage *stage, const float *vector, float *share)
{
    float squares = 0;
    EACH (i, held) {
        uint32_t at = i * COLUMN_LANES + thread_index() % COLUMN_LANES;
        share[i] = at < stage->recurrence.key_size ? vector[at] : 0;
        squares += share[i] * share[i];
    }
    return 1 / sqrtf(sum_over(COLUMN_LANES, squares) + stage->operand.epsilon);
}

DEVICE float dot_shares(uint32_t held, const float *a, const float *b)
{
    float sum = 0;
    EACH (i, held)
        sum += a[i] * b[i];
    return sum_over(COLUMN_LANES, sum);
}

/* Each column of S goes its own way, in the registers of eight lanes that hold `held` values each. The state is
 * [value head][column][key_size]. */
DEVICE void follow_delta_rule(uint32_t held, const struct stage *stage, uint32_t task)
{
    const struct recurrence *rule = &stage->recurrence;
    uint32_t width = stage->result.width, tasks_each = DIV_UP(width, TASK_COLUMNS), size = rule->key_size;
    const struct pass_sequence sequence = this_pass()->sequences[task / tasks_each];
    uint32_t own = task % tasks_each * TASK_COLUMNS + thread_index() / COLUMN_LANES, column = MIN(own, width - 1);
    uint32_t part = thread_index() % COLUMN_LANES, head = column / rule->value_size, keys = rule->key_heads * size;
    uint32_t key_head = rule->is_tiled ? head % rule->key_heads : head / (rule->value_heads / rule->key_heads);

    float s[MOST_KEY_SIZE / COLUMN_LANES], q[MOST_KEY_SIZE / COLUMN_LANES], k[MOST_KEY_SIZE / COLUMN_LANES];
    const float *before = state_in(rule, sequence.start_slot);
    EACH (i, held)
        s[i] = before && i * COLUMN_LANES + part < size ? before[column * size + i * COLUMN_LANES + part] : 0;
    for (size_t row = sequence.first_row; row < sequence.first_row + sequence.n_rows; row++) {
        const float *a = stage->operand.a + row * stage->operand.width;
        float interval = stage->operand.b[row * rule->value_heads + head], value = a[2 * keys + column];
        float strength = sigmoid_of(rule->strengths[row * rule->value_heads + head]);
        float decay = expf(rule->weight[head] * (fmaxf(interval, 0) + log1pf(expf(-fabsf(interval)))));
        float q_scale = read_direction(held, stage, a + key_head * size, q);
        float k_scale = read_direction(held, stage, a + keys + key_head * size, k);
        float change = (value - dot_shares(held, s, k) * decay * k_scale) * strength * k_scale;
        EACH (i, held)
            s[i] = fmaf(k[i], change, s[i] * decay);
        float out = dot_shares(held, s, q) * q_scale / sqrtf((float)size);

        float *after = state_in(rule, this_pass()->rows[row].end_slot);
        if (own == column && part == 0)
            stage->result.out[row * width + column] = out;
        if (own == column && after)
            EACH (i, held)
                if (i * COLUMN_LANES + part < size)
                    after[column * size + i * COLUMN_LANES + part] = s[i];
    }
}

DEVICE void run_delta_rule(const struct stage *stage, struct tasks tasks)
{
    FOR_EACH_TASK (task, tasks) {
        if (stage->recurrence.key_size <= MOST_KEY_SIZE / 2)
            follow_delta_rule(MOST_KEY_SIZE / 2 / COLUMN_LANES, stage, task);
        else
            follow_delta_rule(MOST_KEY_SIZE / COLUMN_LANES, stage, task);
    }
}
