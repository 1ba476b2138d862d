# Fails unless a kernel's stack holds the largest frame of any op's part, and every other function's at once. Kernels do
# not recurse, and no part calls another, so no path needs more.
# Takes OBJDUMP and ELF.

execute_process(COMMAND ${OBJDUMP} --disassemble --syms ${ELF} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "\n([0-9a-f]+) [^\n]* stack_bytes\n" unused "${listing}")
math(EXPR available "0x${CMAKE_MATCH_1}")

# A frame too large for one instruction's immediate is made through a register.
if(listing MATCHES "\t(add|sub)\tsp,sp,[ast][0-9]")
    message(FATAL_ERROR "${ELF} has a stack frame of over 2 KiB")
endif()
set(needed 0)
set(largest_part 0)
string(REGEX MATCHALL "<[^>\n]+>:\n|\taddi?\tsp,sp,-[0-9]+\n" lines "${listing}")
foreach(line IN LISTS lines)
    if(NOT line MATCHES "sp,sp,-([0-9]+)")
        string(REGEX MATCH "_(fetch|move|compute)>" is_part "${line}")
    elseif(NOT is_part)
        math(EXPR needed "${needed} + ${CMAKE_MATCH_1}")
    elseif(CMAKE_MATCH_1 GREATER largest_part)
        set(largest_part ${CMAKE_MATCH_1})
    endif()
endforeach()
math(EXPR needed "${needed} + ${largest_part}")
if(NOT listing MATCHES "\t(addi?|lui|auipc)\tsp,")
    message(FATAL_ERROR "nothing sets the stack pointer in ${ELF}; has objdump's format changed?")
elseif(needed GREATER available)
    message(FATAL_ERROR "${ELF} may need ${needed} bytes of stack, and has ${available}")
endif()
