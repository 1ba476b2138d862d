/* Copies to and from a mapped PCI window, one aligned 32-bit word at a time. memcpy will not do: it may split, widen or
 * repeat an access. Each copy leaves the processor after all earlier accesses, and before all later ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The host's side may be at any address. */
void mmio_read(const volatile uint32_t *device, void *host, size_t words);
void mmio_write(volatile uint32_t *device, const void *host, size_t words);
