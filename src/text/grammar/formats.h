/* The string formats that are enforced. */
#pragma once

/* A pattern that only texts of the format match, though not all of them; "" for a format that any text has; and NULL
 * for an unknown one. */
const char *format_pattern(const char *name);
