/* The signals that a chat or a server lives through. */
#pragma once

#include <stdbool.h>

/* From here on, Ctrl-C does not end the program. */
void signals_catch(void);

/* From here on, the first SIGINT or SIGTERM is only an interrupt to take. A second ends the program at once. */
void signals_catch_one_stop(void);

/* False if a signal has come instead: one that is yet to be taken, or a change of the window's size. */
bool signals_wait_for_input(int file);

/* Each says whether its signal has come since it was last asked. */
bool signals_take_interrupt(void);
bool signals_take_resumption(void); /* after Ctrl-Z */
