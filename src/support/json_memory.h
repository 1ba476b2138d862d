/* The memory of JSON values, thread by thread.
 *
 * Jansson passes over some failed allocations, and so drops a character of a string or a key of a dump. It reports most
 * others as bad syntax. So here, once one has failed, all the thread's later ones do, and the caller can ask why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A value takes up to a hundred times the memory of its text. */
enum { MAX_REQUEST_JSON_MIB = 256 };

enum json_shortage { JSON_NO_SHORTAGE, JSON_OUT_OF_MEMORY, JSON_PAST_LIMIT };

/* Before any other use of Jansson. */
void json_memory_install(void);

/* Forgets any shortage and counts from zero: with `is_request`, up to MAX_REQUEST_JSON_MIB. */
void json_memory_restart(bool is_request);

size_t json_memory_held(void);
enum json_shortage json_memory_shortage(void);
