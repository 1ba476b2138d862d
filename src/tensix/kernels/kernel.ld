/* One processor's program: code in its slot of L1, variables and stack in its own RAM. */
#include "tensix/protocol/l1_map.h"

ENTRY(kernel_entry)

MEMORY {
    code (rx) : ORIGIN = L1_CODE(PROCESSOR), LENGTH = L1_CODE_BYTES(PROCESSOR)
    local (rw) : ORIGIN = LOCAL_RAM, LENGTH = LOCAL_RAM_BYTES
}

SECTIONS {
    .text : { KEEP(*(.entry)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(4); } > code
    .data : { *(.data .data.* .sdata .sdata.*) } > local
    .bss (NOLOAD) : { bss_start = .; *(.bss .bss.* .sbss .sbss.*) . = ALIGN(16); bss_end = .; } > local
}

stack_top = LOCAL_RAM + LOCAL_RAM_BYTES;
stack_bytes = stack_top - ABSOLUTE(bss_end);

ASSERT(SIZEOF(.data) == 0, "variables must start at zero: the host cannot reach a processor's own RAM")
