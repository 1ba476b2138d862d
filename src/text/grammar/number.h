/* JSON numbers within bounds, a byte at a time. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* In units of 1e-18. What is written without an exponent is below 1e19. */
typedef __int128 decimal;

struct number_range {
    decimal least, most, step; /* the multiples of `step` from the one to the other */
    bool is_integer;
    bool takes_exponent; /* only the sign matters, and no exponent changes that */
};

struct number_range number_range_of_all(bool is_integer);
void number_range_limit(struct number_range *range, const json_t *bound, bool is_upper, bool is_exclusive);

/* Keeps only the multiples of `divisor`. False if it is too fine or too large for a decimal. */
bool number_range_divide(struct number_range *range, const json_t *divisor);
bool number_range_is_empty(const struct number_range *range);
bool number_range_admits(const struct number_range *range, const json_t *number);

/* The fewest significant digits that read back as `value`. */
int number_shortest_digits(double value);

/* Starts zeroed. */
struct number_cursor {
    decimal magnitude;
    uint8_t phase, digits; /* of the fraction, and then of the exponent */
    bool is_negative;
};

/* False unless some number of the range goes on with this byte. */
bool number_take(const struct number_range *range, struct number_cursor *cursor, uint8_t byte);
bool number_is_complete(const struct number_range *range, const struct number_cursor *cursor);
