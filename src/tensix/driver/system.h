/* All that the card link asks of the operating system. Tests link a stand-in for the driver in place of system.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These fail as the calls of the same names do, and set errno. */
int system_open(const char *path, int flags);
int system_ioctl(int file, unsigned long request, void *argument);
void system_close(int file);

/* Shared, for reading and writing; in place of what is at `address`, unless that is NULL. NULL on failure. */
void *system_map(int file, uint64_t offset, size_t bytes, void *address);

bool system_lacks(const char *path);

double system_seconds(void); /* monotonic */
void system_yield(void);
