/* RV32IM with Zba and Zbb, and Tensix instructions in line. */
#pragma once

#include "sim/hart.h"

/* Arithmetic takes x[rs1] and x[rs2] + immediate, one of which is zero, so it needs no separate immediate forms. */
// clang-format off
enum operation {
    ILLEGAL,
    ADD, SUB, AND, OR, XOR, SLL, SRL, SRA, SLT, SLTU,
    MUL, MULH, MULHSU, MULHU, DIV, DIVU, REM, REMU,
    SH1ADD, SH2ADD, SH3ADD,
    ANDN, ORN, XNOR, MINIMUM, MINU, MAXIMUM, MAXU, ROL, ROR,
    CLZ, CTZ, CPOP, SEXT_B, SEXT_H, ZEXT_H, ORC_B, REV8,
    BEQ, BNE, BLT, BGE, BLTU, BGEU, JAL, JALR,
    LB, LH, LW, LBU, LHU, SB, SH, SW,
    FENCE, TENSIX,
};
// clang-format on

/* Addresses in the immediate are absolute. */
struct instruction decode(uint32_t word, uint32_t pc);
