/* Routing rows to experts, and mixing what those give. The experts themselves are narrow matmuls. */
#pragma once

#include "cuda/kernels/operands.h"
#include "cuda/kernels/top_k.h"

struct route_space {
    uint32_t members[MOST_EXPERTS], first_company[MOST_EXPERTS];
    uint32_t n_companies;
};

static_assert(sizeof(struct route_space) <= LEAST_WORKSPACE_BYTES, "the counts have room");

/* By a warp. Whatever the logits, NaN too, the experts are valid and all differ. */
DEVICE void route_row(const struct experts *experts, const float *logits, float *route)
{
    uint64_t last = 0;
    float greatest = 0, chosen_sum = 0, whole_sum = 0;
    for (uint32_t place = 0; place < experts->used; place++) {
        uint64_t best = 0;
        for (uint32_t expert = lane_index(); expert < experts->count; expert += LANES) {
            uint64_t key = key_of(logits[expert], expert);
            best = place == 0 || key < last ? MAX(best, key) : best;
        }
        uint32_t high = warp_greatest((uint32_t)(best >> 32));
        last = (uint64_t)high << 32 | warp_greatest(best >> 32 == high ? (uint32_t)best : 0);
        uint32_t expert = ~(uint32_t)last;
        greatest = place == 0 ? logits[expert] : greatest;
        chosen_sum += expf(logits[expert] - greatest);
        if (place % LANES == lane_index())
            route[place] = (float)expert;
    }
    for (uint32_t expert = lane_index(); expert < experts->count; expert += LANES)
        whole_sum += expf(logits[expert] - greatest);
    float sum = experts->renormalises ? chosen_sum : sum_over(LANES, whole_sum);
    for (uint32_t place = lane_index(); place < experts->used; place += LANES)
        route[experts->used + place] = expf(logits[(uint32_t)route[place]] - greatest) / sum;
}

DEVICE uint32_t expert_of_member(const struct stage *stage, uint32_t member)
{
    uint32_t used = stage->experts.used;
    return (uint32_t)stage->result.out[member / used * 2 * used + member % used];
}

/* In any order: a row's result does not depend on its company. */
DEVICE void form_companies(const struct stage *stage)
{
    const struct experts *experts = &stage->experts;
    struct route_space *space = (struct route_space *)workspace();
    uint32_t n_members = this_pass()->n_rows * experts->used;
    for (uint32_t expert = thread_index(); expert < experts->count; expert += THREADS)
        space->members[expert] = 0;
    for (uint32_t i = thread_index(); i < most_companies(experts, this_pass()->n_rows); i += THREADS)
        experts->companies[i].count = 0;
    if (thread_index() == 0)
        space->n_companies = 0;
    sync_block();
    for (uint32_t member = thread_index(); member < n_members; member += THREADS)
        count_in_block(&space->members[expert_of_member(stage, member)], 1);
    sync_block();
    for (uint32_t expert = thread_index(); expert < experts->count; expert += THREADS) {
        uint32_t count = space->members[expert], first = count_in_block(&space->n_companies, DIV_UP(count, COMPANY));
        for (uint32_t i = 0; i * COMPANY < count; i++) {
            experts->companies[first + i].expert = expert;
            experts->companies[first + i].count = MIN(count - i * COMPANY, (uint32_t)COMPANY);
        }
        space->first_company[expert] = first;
        space->members[expert] = 0;
    }
    sync_block();
    for (uint32_t member = thread_index(); member < n_members; member += THREADS) {
        uint32_t expert = expert_of_member(stage, member), place = count_in_block(&space->members[expert], 1);
        experts->companies[space->first_company[expert] + place / COMPANY].members[place % COMPANY] = member;
    }
}

DEVICE void run_route(const struct stage *stage, struct tasks tasks)
{
    FOR_EACH_TASK (task, tasks) {
        size_t row = task * WARPS + warp_index();
        if (row < this_pass()->n_rows)
            route_row(&stage->experts, stage->operand.a + row * stage->operand.width,
                      stage->result.out + row * stage->result.width);
        if (arrives_last(stage->experts.arrivals, tasks.count))
            form_companies(stage);
    }
}

DEVICE void run_mix(const struct stage *stage, struct tasks tasks)
{
    size_t used = stage->experts.used;
    uint32_t row, column;
    FOR_EACH_TASK (task, tasks) {
        if (!find_value(stage, task, &row, &column))
            continue;
        const float *shares = stage->operand.b + (2 * row + 1) * used;
        float sum = 0;
        EACH_IN_EIGHTS (i, used)
            sum += shares[i] * stage->operand.a[(row * used + i) * stage->result.width + column];
        write_result(&stage->result, row, column, sum);
    }
}
