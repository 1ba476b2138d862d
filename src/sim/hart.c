/* The RISC-V interpreter. What only this processor sees may run ahead of the rest of the tile. */
#include <string.h>

#include "sim/chip.h"
#include "sim/decode.h"

enum { MOST_RUN_AHEAD = 4096 }; /* cycles; so that a loop that touches nothing still lets others run */

void hart_release(struct hart *hart, uint32_t pc, cycle now)
{
    uint32_t cache_bytes = hart->id == HART_B ? B_CODE_CACHE : hart->id == HART_NC ? NC_CODE_CACHE : COMPUTE_CODE_CACHE;
    hart->pc = pc;
    hart->time = now;
    hart->code_lines = cache_bytes / LINE_BYTES;
    hart->spin.disturbed = true;
    hart->n_unsettled = hart->unconfirmed = 0;
    memset(hart->code_line_numbers, 0, sizeof hart->code_line_numbers);
    memset(hart->data_cache, 0, sizeof hart->data_cache);
}

/* The cache holds instructions decoded. Returns what the miss costs. */
static __attribute__((noinline)) uint32_t fetch_line(struct tile *tile, struct hart *hart, uint32_t pc)
{
    uint32_t line = pc / LINE_BYTES;
    uint32_t slot = line & (hart->code_lines - 1);
    tile->sim->actor.pc = pc;
    const uint32_t *words = (const uint32_t *)l1_memory(tile, (uint64_t)line * LINE_BYTES, LINE_BYTES);
    for (uint32_t i = 0; i < LINE_WORDS; i++)
        hart->code[slot][i] = decode(words[i], line * LINE_BYTES + i * 4);
    hart->code_line_numbers[slot] = line + 1;
    bool was_prefetched = line == hart->last_missed_line + 1;
    hart->last_missed_line = line;
    return was_prefetched ? NEXT_LINE_MISS_CYCLES : JUMP_MISS_CYCLES;
}

static uint32_t leading_zeros(uint32_t value)
{
    return value ? (uint32_t)__builtin_clz(value) : 32;
}

static uint32_t divide_cycles(uint32_t dividend, uint32_t divisor)
{
    return divisor <= 1 ? 2 : MIN(MAX(33 - leading_zeros(dividend), DIVIDE_LEAST_CYCLES), DIVIDE_MOST_CYCLES);
}

static uint32_t divide(enum operation operation, uint32_t a, uint32_t b)
{
    bool wants_remainder = operation == REM || operation == REMU;
    if (b == 0)
        return wants_remainder ? a : UINT32_MAX;
    int64_t dividend = operation == DIV || operation == REM ? (int64_t)(int32_t)a : (int64_t)a;
    int64_t divisor = operation == DIV || operation == REM ? (int64_t)(int32_t)b : (int64_t)b;
    return (uint32_t)(wants_remainder ? dividend % divisor : dividend / divisor);
}

static uint32_t multiply(enum operation operation, uint32_t a, uint32_t b)
{
    uint64_t wide_a = operation == MULHU ? a : (uint64_t)(int64_t)(int32_t)a;
    uint64_t wide_b = operation == MULH ? (uint64_t)(int64_t)(int32_t)b : b;
    return (uint32_t)(wide_a * wide_b >> (operation == MUL ? 0 : 32));
}

static uint32_t or_combine_bytes(uint32_t value)
{
    uint32_t result = 0;
    for (uint32_t byte = 0xFF; byte; byte <<= 8)
        result |= value & byte ? byte : 0;
    return result;
}

/* Two bits of history for each branch. Returns what the prediction costs. */
static uint32_t predict_branch(struct hart *hart, uint32_t pc, bool taken)
{
    uint8_t *history = &hart->branch_history[pc / 4 % PREDICTOR_ENTRIES];
    bool predicted = *history >= 2;
    *history += taken ? *history < 3 : -(*history > 0);
    return predicted == taken ? 0 : MISPREDICTION_CYCLES;
}

static uint32_t predict_jump(struct hart *hart, uint32_t pc, uint32_t target)
{
    uint32_t *last_target = &hart->jump_targets[pc / 4 % PREDICTOR_ENTRIES];
    uint32_t cost = *last_target == target ? 0 : MISPREDICTION_CYCLES;
    *last_target = target;
    return cost;
}

static uint32_t extend_loaded(enum operation operation, uint32_t value)
{
    return operation == LB ? (uint32_t)(int8_t)value : operation == LH ? (uint32_t)(int16_t)value : value;
}

static uint32_t bytes_moved(enum operation operation)
{
    return operation == LW || operation == SW ? 4 : operation == LH || operation == LHU || operation == SH ? 2 : 1;
}

/* An instruction that reaches outside the registers. False if it has to be tried again. */
static inline bool access(struct tile *tile, struct hart *hart, const struct instruction *in)
{
    uint32_t address = hart->x[in->rs1] + in->immediate;
    tile->sim->actor.pc = hart->pc;
    switch (in->operation) {
    case SB:
    case SH:
    case SW:
        return hart_store(tile, hart, address, bytes_moved(in->operation), hart->x[in->rs2]);
    case TENSIX:
        return hart_push(tile, hart, in->immediate, true);
    case FENCE:
        hart_fence(hart);
        return true;
    case ILLEGAL:
        stop(tile->sim, "instruction %08x is not simulated", *(const uint32_t *)l1_memory(tile, hart->pc, 4));
    default: {
        uint32_t value;
        if (!hart_load(tile, hart, address, bytes_moved(in->operation), &value, &hart->ready[in->rd]))
            return false;
        hart->x[in->rd] = extend_loaded(in->operation, value);
        return true;
    }
    }
}

/* One flat switch, with pc and time in locals: this loop is most of the simulator's time. */
// NOLINTNEXTLINE(readability-function-size)
void hart_run(struct tile *tile, struct hart *hart)
{
    const cycle limit = tile->turn_ends + MOST_RUN_AHEAD;
    const uint32_t slot_mask = hart->code_lines - 1;
    uint32_t *x = hart->x;
    uint32_t pc = hart->pc;
    cycle time = hart->time;
    tile->sim->actor = (struct actor){tile, hart->id, pc};

// clang-format off
#define RESULT(value) x[in->rd] = (value); pc += 4; time++; continue
#define BRANCH_IF(condition) taken = (condition); break
    // clang-format on

    for (;;) {
        uint32_t slot = pc / LINE_BYTES & slot_mask;
        if (hart->code_line_numbers[slot] != pc / LINE_BYTES + 1)
            time += fetch_line(tile, hart, pc);
        const struct instruction *in = &hart->code[slot][pc / 4 % LINE_WORDS];
        time = MAX(time, MAX(hart->ready[in->rs1], hart->ready[in->rs2]));
        uint32_t a = x[in->rs1];
        uint32_t other = x[in->rs2];
        uint32_t b = other + in->immediate;
        bool taken;

        // clang-format off
        switch ((enum operation)in->operation) {
        case ADD: RESULT(a + b);
        case SUB: RESULT(a - b);
        case AND: RESULT(a & b);
        case OR: RESULT(a | b);
        case XOR: RESULT(a ^ b);
        case SLL: RESULT(a << b % 32);
        case SRL: RESULT(a >> b % 32);
        case SRA: RESULT((uint32_t)((int32_t)a >> b % 32));
        case SLT: RESULT((int32_t)a < (int32_t)b);
        case SLTU: RESULT(a < b);
        case SH1ADD: RESULT(a * 2 + b);
        case SH2ADD: RESULT(a * 4 + b);
        case SH3ADD: RESULT(a * 8 + b);
        case ANDN: RESULT(a & ~b);
        case ORN: RESULT(a | ~b);
        case XNOR: RESULT(~(a ^ b));
        case MINIMUM: RESULT((uint32_t)MIN((int32_t)a, (int32_t)b));
        case MINU: RESULT(MIN(a, b));
        case MAXIMUM: RESULT((uint32_t)MAX((int32_t)a, (int32_t)b));
        case MAXU: RESULT(MAX(a, b));
        case ROL: RESULT(a << b % 32 | a >> -b % 32);
        case ROR: RESULT(a >> b % 32 | a << -b % 32);
        case CLZ: RESULT(leading_zeros(a));
        case CTZ: RESULT(a ? (uint32_t)__builtin_ctz(a) : 32);
        case CPOP: RESULT((uint32_t)__builtin_popcount(a));
        case SEXT_B: RESULT((uint32_t)(int8_t)a);
        case SEXT_H: RESULT((uint32_t)(int16_t)a);
        case ZEXT_H: RESULT((uint16_t)a);
        case ORC_B: RESULT(or_combine_bytes(a));
        case REV8: RESULT(__builtin_bswap32(a));
        case MUL: case MULH: case MULHSU: case MULHU:
            hart->ready[in->rd] = time + MULTIPLY_CYCLES;
            RESULT(multiply(in->operation, a, b));
        case DIV: case DIVU: case REM: case REMU:
            time += divide_cycles(a, b) - 1;
            RESULT(divide(in->operation, a, b));
        case BEQ: BRANCH_IF(a == other);
        case BNE: BRANCH_IF(a != other);
        case BLT: BRANCH_IF((int32_t)a < (int32_t)other);
        case BGE: BRANCH_IF((int32_t)a >= (int32_t)other);
        case BLTU: BRANCH_IF(a < other);
        case BGEU: BRANCH_IF(a >= other);
        // clang-format on
        case JAL:
            x[in->rd] = pc + 4;
            BRANCH_IF(true);
        case JALR:
            x[in->rd] = pc + 4;
            time += 1 + predict_jump(hart, pc, (a + in->immediate) & ~1U);
            pc = (a + in->immediate) & ~1U;
            if (time < limit)
                continue;
            hart->pc = pc;
            hart->time = time;
            return;
        default:
            hart->pc = pc;
            hart->time = time;
            if (!access(tile, hart, in))
                return;
            pc += 4;
            time = hart->time + 1;
            continue;
        }

        time += 1 + predict_branch(hart, pc, taken);
        bool loops = taken && in->immediate <= pc && in->rd == DISCARD_REGISTER;
        pc = taken ? in->immediate : pc + 4;
        if (!loops && time < limit)
            continue;
        hart->pc = pc;
        hart->time = time;
        if (time >= limit || spin_falls_asleep(tile, hart))
            return;
    }
}
