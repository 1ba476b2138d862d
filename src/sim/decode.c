#include "sim/decode.h"

#include "sim/fields.h"

enum { MAJOR_OPCODE = BITS(0, 7), RD = BITS(7, 5), FUNCT3 = BITS(12, 3), RS1 = BITS(15, 5), RS2 = BITS(20, 5) };

enum major_opcode {
    LOAD = 0x03,
    MISCELLANEOUS = 0x0F,
    ARITHMETIC_IMMEDIATE = 0x13,
    AUIPC = 0x17,
    STORE = 0x23,
    ARITHMETIC = 0x33,
    LUI = 0x37,
    BRANCH = 0x63,
    JUMP_REGISTER = 0x67,
    JUMP = 0x6F,
};

/* By funct7, then funct3. */
static const uint8_t arithmetic[128][8] = {
    [0x00] = {ADD, SLL, SLT, SLTU, XOR, SRL, OR, AND},
    [0x01] = {MUL, MULH, MULHSU, MULHU, DIV, DIVU, REM, REMU},
    [0x04] = {[4] = ZEXT_H},
    [0x05] = {[4] = MINIMUM, MINU, MAXIMUM, MAXU},
    [0x10] = {[2] = SH1ADD, [4] = SH2ADD, [6] = SH3ADD},
    [0x20] = {SUB, [4] = XNOR, SRA, ORN, ANDN},
    [0x30] = {[1] = ROL, [5] = ROR},
};
static const uint8_t loads[8] = {LB, LH, LW, ILLEGAL, LBU, LHU};
static const uint8_t stores[8] = {SB, SH, SW};
static const uint8_t branches[8] = {BEQ, BNE, [4] = BLT, BGE, BLTU, BGEU};

static uint32_t signed_top(uint32_t word, uint32_t low)
{
    return (uint32_t)((int32_t)word >> low);
}

/* Shifts, and Zbb's operations on one register, which take a shift's place. */
static uint8_t shift_or_unary(uint32_t word)
{
    uint32_t funct3 = field(word, FUNCT3);
    switch (funct3 << 12 | word >> 20) {
    case 0x1600:
        return CLZ;
    case 0x1601:
        return CTZ;
    case 0x1602:
        return CPOP;
    case 0x1604:
        return SEXT_B;
    case 0x1605:
        return SEXT_H;
    case 0x5287:
        return ORC_B;
    case 0x5698:
        return REV8;
    default: {
        uint8_t operation = arithmetic[word >> 25][funct3];
        return operation == SLL || operation == SRL || operation == SRA || operation == ROR ? operation : ILLEGAL;
    }
    }
}

struct instruction decode(uint32_t word, uint32_t pc)
{
    if ((word & 3) != 3)
        return (struct instruction){TENSIX, DISCARD_REGISTER, 0, 0, word >> 2 | word << 30};
    uint8_t rd = field(word, RD) ? (uint8_t)field(word, RD) : DISCARD_REGISTER;
    uint8_t rs1 = (uint8_t)field(word, RS1);
    uint8_t rs2 = (uint8_t)field(word, RS2);
    uint32_t funct3 = field(word, FUNCT3);
    switch ((enum major_opcode)field(word, MAJOR_OPCODE)) {
    case ARITHMETIC:
        return (struct instruction){arithmetic[word >> 25][funct3], rd, rs1, rs2, 0};
    case ARITHMETIC_IMMEDIATE:
        return (struct instruction){funct3 % 4 == 1 ? shift_or_unary(word) : arithmetic[0][funct3], rd, rs1, 0,
                                    signed_top(word, 20)};
    case LUI:
        return (struct instruction){ADD, rd, 0, 0, word & ~0xFFFU};
    case AUIPC:
        return (struct instruction){ADD, rd, 0, 0, pc + (word & ~0xFFFU)};
    case LOAD:
        return (struct instruction){loads[funct3], rd, rs1, 0, signed_top(word, 20)};
    case STORE:
        return (struct instruction){stores[funct3], DISCARD_REGISTER, rs1, rs2,
                                    signed_top(word, 25) << 5 | field(word, RD)};
    case BRANCH:
        return (struct instruction){branches[funct3], DISCARD_REGISTER, rs1, rs2,
                                    pc + (signed_top(word, 31) << 12 | field(word, BITS(7, 1)) << 11 |
                                          field(word, BITS(25, 6)) << 5 | field(word, BITS(8, 4)) << 1)};
    case JUMP:
        return (struct instruction){JAL, rd, 0, 0,
                                    pc + (signed_top(word, 31) << 20 | field(word, BITS(12, 8)) << 12 |
                                          field(word, BITS(20, 1)) << 11 | field(word, BITS(21, 10)) << 1)};
    case JUMP_REGISTER:
        return (struct instruction){funct3 == 0 ? JALR : ILLEGAL, rd, rs1, 0, signed_top(word, 20)};
    case MISCELLANEOUS:
        return (struct instruction){funct3 == 0 ? FENCE : ILLEGAL, DISCARD_REGISTER, 0, 0, 0};
    }
    return (struct instruction){ILLEGAL, DISCARD_REGISTER, 0, 0, 0};
}
