#include "text/grammar/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/numeric.h"

enum { PLACES = 18, EXPONENT_DIGITS = 2 };
enum phase { START, SIGNED, WHOLE, FRACTION, EXPONENT_MARK, EXPONENT };

#define ONE ((decimal)1000000000000000000)
#define BEYOND (10 * ONE * ONE) /* stands for every magnitude that is too large to write */
#define EXACT_IN_A_DOUBLE (ONE / 1000 * ONE)

/* ---- From JSON ---- */

int number_shortest_digits(double value)
{
    int digits = DBL_DIG;
    for (char text[32]; digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*e", digits - 1, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return digits;
}

/* Of the decimal that the user wrote, so that a minimum of 0.1 lets 0.1 through. */
static decimal decimal_of_real(double value, bool rounds_up)
{
    if (fabs(value) >= 1e19)
        return value < 0 ? -BEYOND : BEYOND;
    char text[32], *at = text;
    int places = number_shortest_digits(value) - 1;
    snprintf(text, sizeof text, "%.*e", places, value);
    decimal magnitude = 0;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            magnitude = 10 * magnitude + (*at - '0');
    long shift = strtol(at + 1, NULL, 10) - places + PLACES;
    bool is_cut = false;
    for (; shift > 0; shift--)
        magnitude *= 10;
    for (; shift < 0 && magnitude > 0; shift++, magnitude /= 10)
        is_cut |= magnitude % 10 != 0;
    magnitude += is_cut && rounds_up == (value > 0);
    return value < 0 ? -magnitude : magnitude;
}

static decimal decimal_of(const json_t *number, bool rounds_up)
{
    return json_is_integer(number) ? json_integer_value(number) * ONE
                                   : decimal_of_real(json_real_value(number), rounds_up);
}

/* ---- Ranges ---- */

struct number_range number_range_of_all(bool is_integer)
{
    return (struct number_range){-BEYOND, BEYOND, is_integer ? ONE : 1, is_integer, !is_integer};
}

void number_range_limit(struct number_range *range, const json_t *bound, bool is_upper, bool is_exclusive)
{
    double value = json_number_value(bound);
    decimal limit = decimal_of(bound, !is_upper);
    /* A reader rounds to a double, to which 0.999999999999999999 is not below 1. */
    if (is_exclusive && fabs(value) < 0x1p53)
        limit = decimal_of_real(nextafter(value, is_upper ? -INFINITY : INFINITY), !is_upper);
    else if (is_exclusive)
        limit += is_upper ? -ONE : ONE;
    /* BEYOND is any of many numbers, so no bound can vouch for it. */
    bool is_beyond = limit >= BEYOND || limit <= -BEYOND;
    if (is_upper)
        range->most = MIN(range->most, limit - is_beyond);
    else
        range->least = MAX(range->least, limit + is_beyond);
    range->takes_exponent &= value == 0;
}

bool number_range_divide(struct number_range *range, const json_t *divisor)
{
    decimal step = decimal_of(divisor, false), common = range->step;
    if (step <= 0 || step >= BEYOND || step != decimal_of(divisor, true))
        return false;
    for (decimal rest = step; rest != 0;) {
        decimal next = common % rest;
        common = rest;
        rest = next;
    }
    if (step / common > BEYOND / range->step)
        return false;
    range->step *= step / common;
    range->takes_exponent = false;
    if (!range->is_integer) { /* past this, the double that a reader makes of a multiple need not be one */
        range->least = MAX(range->least, -EXACT_IN_A_DOUBLE);
        range->most = MIN(range->most, EXACT_IN_A_DOUBLE);
    }
    return true;
}

/* Whether the range has a number of that sign with a magnitude from `low` to `high`. There is no minus zero. */
static bool has_between(const struct number_range *range, bool is_negative, decimal low, decimal high)
{
    low = MAX(low, is_negative ? MAX(-range->most, 1) : range->least);
    high = MIN(high, is_negative ? -range->least : range->most);
    return low <= high && (range->step == 1 || high - high % range->step >= low);
}

bool number_range_is_empty(const struct number_range *range)
{
    return !has_between(range, false, 0, BEYOND - 1) && !has_between(range, true, 0, BEYOND - 1);
}

bool number_range_admits(const struct number_range *range, const json_t *number)
{
    decimal floor = decimal_of(number, false), ceiling = decimal_of(number, true);
    return floor >= range->least && ceiling <= range->most &&
           (range->step == 1 || (floor == ceiling && floor % range->step == 0));
}

/* ---- Cursors ---- */

static bool take_whole_digit(const struct number_range *range, struct number_cursor *cursor, int digit)
{
    if (cursor->phase == WHOLE && cursor->magnitude == 0)
        return false;
    cursor->phase = WHOLE;
    cursor->magnitude = 10 * cursor->magnitude + digit * ONE;
    if (cursor->magnitude == 0)
        return has_between(range, cursor->is_negative, 0, ONE - 1);
    /* 12 may become 12.x, 12x.x, and so on. */
    for (decimal low = cursor->magnitude, width = ONE; low < BEYOND; low *= 10, width *= 10)
        if (has_between(range, cursor->is_negative, low, low + width - 1))
            return true;
    return false;
}

static bool take_fraction_digit(const struct number_range *range, struct number_cursor *cursor, int digit)
{
    int64_t width = 1;
    for (int place = ++cursor->digits; place < PLACES; place++)
        width *= 10;
    cursor->magnitude += (decimal)digit * width;
    return cursor->digits <= PLACES &&
           has_between(range, cursor->is_negative, cursor->magnitude, cursor->magnitude + width - 1);
}

bool number_take(const struct number_range *range, struct number_cursor *cursor, uint8_t byte)
{
    enum phase phase = cursor->phase;
    bool is_digit = byte >= '0' && byte <= '9';
    if (phase >= EXPONENT_MARK) {
        cursor->phase = EXPONENT;
        return is_digit ? ++cursor->digits <= EXPONENT_DIGITS : phase == EXPONENT_MARK && (byte == '+' || byte == '-');
    }
    if (is_digit)
        return (phase == FRACTION ? take_fraction_digit : take_whole_digit)(range, cursor, byte - '0');
    if (byte == '-' && phase == START) {
        *cursor = (struct number_cursor){.phase = SIGNED, .is_negative = true};
        return has_between(range, true, 0, BEYOND - 1);
    }
    if (byte == '.' && phase == WHOLE && !range->is_integer) {
        cursor->phase = FRACTION;
        return has_between(range, cursor->is_negative, cursor->magnitude, cursor->magnitude + ONE - 1);
    }
    if ((byte != 'e' && byte != 'E') || !range->takes_exponent || !number_is_complete(range, cursor))
        return false;
    cursor->phase = EXPONENT_MARK;
    cursor->digits = 0;
    return true;
}

bool number_is_complete(const struct number_range *range, const struct number_cursor *cursor)
{
    return (cursor->phase == WHOLE || cursor->digits > 0) &&
           has_between(range, cursor->is_negative, cursor->magnitude, cursor->magnitude);
}
