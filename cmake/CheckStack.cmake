# Fails unless a kernel's stack holds every function's frame at once. Kernels do not recurse, so no path needs more.
# Takes OBJDUMP and ELF.

execute_process(COMMAND ${OBJDUMP} --disassemble --syms ${ELF} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "\n([0-9a-f]+) [^\n]* stack_bytes\n" unused "${listing}")
math(EXPR available "0x${CMAKE_MATCH_1}")

# A frame too large for one instruction's immediate is made through a register.
if(listing MATCHES "\t(add|sub)\tsp,sp,[ast][0-9]")
    message(FATAL_ERROR "${ELF} has a stack frame of over 2 KiB")
endif()
set(needed 0)
string(REGEX MATCHALL "\taddi?\tsp,sp,-[0-9]+\n" frames "${listing}")
foreach(frame IN LISTS frames)
    string(REGEX MATCH "[0-9]+" bytes "${frame}")
    math(EXPR needed "${needed} + ${bytes}")
endforeach()
if(NOT listing MATCHES "\t(addi?|lui|auipc)\tsp,")
    message(FATAL_ERROR "nothing sets the stack pointer in ${ELF}; has objdump's format changed?")
elseif(needed GREATER available)
    message(FATAL_ERROR "${ELF} may need ${needed} bytes of stack, and has ${available}")
endif()
