/* The names of the Tensix instructions, simulated or not, for reports. */
#include "sim/coprocessor.h"

const char *instruction_name(uint32_t word)
{
    static const char *const names[256] = {
        [0x01] = "MOP",           [0x02] = "NOP",          [0x03] = "MOP_CFG",      [0x04] = "REPLAY",
        [0x05] = "RESOURCEDECL",  [0x08] = "MOVD2A",       [0x09] = "MOVDBGA2D",    [0x0A] = "MOVD2B",
        [0x0B] = "MOVB2A",        [0x0C] = "MOVDBGB2D",    [0x10] = "ZEROACC",      [0x11] = "ZEROSRC",
        [0x12] = "MOVA2D",        [0x13] = "MOVB2D",       [0x14] = "TRNSPSRCA",    [0x15] = "RAREB",
        [0x16] = "TRNSPSRCB",     [0x17] = "SHIFTXA",      [0x18] = "SHIFTXB",      [0x1A] = "SETASHRMH0",
        [0x1B] = "SETASHRMH1",    [0x1C] = "SETASHRMV",    [0x1D] = "SETPKEDGOF",   [0x1E] = "SETASHRMH",
        [0x21] = "CLREXPHIST",    [0x22] = "CONV3S1",      [0x23] = "CONV3S2",      [0x24] = "MPOOL3S1",
        [0x25] = "APOOL3S1",      [0x26] = "MVMUL",        [0x27] = "ELWMUL",       [0x28] = "ELWADD",
        [0x29] = "DOTPV",         [0x30] = "ELWSUB",       [0x31] = "MPOOL3S2",     [0x32] = "APOOL3S2",
        [0x33] = "GMPOOL",        [0x34] = "GAPOOL",       [0x35] = "GATESRCRST",   [0x36] = "CLEARDVALID",
        [0x37] = "SETRWC",        [0x38] = "INCRWC",       [0x39] = "SETIBRWC",     [0x3A] = "MFCONV3S1",
        [0x40] = "XMOV",          [0x41] = "PACR",         [0x42] = "UNPACR",       [0x43] = "UNPACR_NOP",
        [0x44] = "RSTDMA",        [0x45] = "SETDMAREG",    [0x46] = "FLUSHDMA",     [0x48] = "REG2FLOP",
        [0x49] = "LOADIND",       [0x4A] = "PACR_SETREG",  [0x4B] = "TBUFCMD",      [0x50] = "SETADC",
        [0x51] = "SETADCXY",      [0x52] = "INCADCXY",     [0x53] = "ADDRCRXY",     [0x54] = "SETADCZW",
        [0x55] = "INCADCZW",      [0x56] = "ADDRCRZW",     [0x57] = "SETDVALID",    [0x58] = "ADDDMAREG",
        [0x59] = "SUBDMAREG",     [0x5A] = "MULDMAREG",    [0x5B] = "BITWOPDMAREG", [0x5C] = "SHIFTDMAREG",
        [0x5D] = "CMPDMAREG",     [0x5E] = "SETADCXX",     [0x60] = "DMANOP",       [0x61] = "ATINCGET",
        [0x62] = "ATINCGETPTR",   [0x63] = "ATSWAP",       [0x64] = "ATCAS",        [0x66] = "STOREIND",
        [0x67] = "STOREREG",      [0x68] = "LOADREG",      [0x70] = "SFPLOAD",      [0x71] = "SFPLOADI",
        [0x72] = "SFPSTORE",      [0x73] = "SFPLUT",       [0x74] = "SFPMULI",      [0x75] = "SFPADDI",
        [0x76] = "SFPDIVP2",      [0x77] = "SFPEXEXP",     [0x78] = "SFPEXMAN",     [0x79] = "SFPIADD",
        [0x7A] = "SFPSHFT",       [0x7B] = "SFPSETCC",     [0x7C] = "SFPMOV",       [0x7D] = "SFPABS",
        [0x7E] = "SFPAND",        [0x7F] = "SFPOR",        [0x80] = "SFPNOT",       [0x81] = "SFPLZ",
        [0x82] = "SFPSETEXP",     [0x83] = "SFPSETMAN",    [0x84] = "SFPMAD",       [0x85] = "SFPADD",
        [0x86] = "SFPMUL",        [0x87] = "SFPPUSHC",     [0x88] = "SFPPOPC",      [0x89] = "SFPSETSGN",
        [0x8A] = "SFPENCC",       [0x8B] = "SFPCOMPC",     [0x8C] = "SFPTRANSP",    [0x8D] = "SFPXOR",
        [0x8E] = "SFP_STOCH_RND", [0x8F] = "SFPNOP",       [0x90] = "SFPCAST",      [0x91] = "SFPCONFIG",
        [0x92] = "SFPSWAP",       [0x93] = "SFPLOADMACRO", [0x94] = "SFPSHFT2",     [0x95] = "SFPLUTFP32",
        [0x96] = "SFPLE",         [0x97] = "SFPGT",        [0x98] = "SFPMUL24",     [0x99] = "SFPARECIP",
        [0xA0] = "ATGETM",        [0xA1] = "ATRELM",       [0xA2] = "STALLWAIT",    [0xA3] = "SEMINIT",
        [0xA4] = "SEMPOST",       [0xA5] = "SEMGET",       [0xA6] = "SEMWAIT",      [0xA7] = "STREAMWAIT",
        [0xB0] = "WRCFG",         [0xB1] = "RDCFG",        [0xB2] = "SETC16",       [0xB3] = "RMWCIB0",
        [0xB4] = "RMWCIB1",       [0xB5] = "RMWCIB2",      [0xB6] = "RMWCIB3",      [0xB7] = "STREAMWRCFG",
        [0xB8] = "CFGSHIFTMASK",
    };
    return names[word >> 24];
}
