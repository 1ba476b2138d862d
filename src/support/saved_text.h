/* Text as an editor or a client saved it. */
#pragma once

#include <stddef.h>

/* How many bytes at its start are UTF-8 text. A zero byte is not: no text holds one, and nearly all UTF-16 does. */
size_t utf8_text_length(const char *bytes, size_t length);

/* 0 if it starts with none. */
size_t byte_order_mark_length(const char *bytes, size_t length);
