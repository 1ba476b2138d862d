#include "text/chat/letters.h"

#include <utf8proc.h>

enum { DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2, CAPITAL_SHARP_S = 0x1e9e };

static bool is_in(uint32_t code, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    return category >= first && category <= last;
}

bool code_is_letter(uint32_t code)
{
    return is_in(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool code_is_digit(uint32_t code)
{
    return is_in(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND);
}

static bool is_cased(uint32_t code)
{
    return is_in(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT);
}

/* Whether a cased letter comes next in a direction, past any accents and apostrophes. */
static bool has_cased_neighbour(struct string string, size_t index, int direction)
{
    uint32_t code;
    do
        code = string_at(string, index += direction);
    while (code_is_among(code, "'.:^`") || is_in(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN));
    return is_cased(code);
}

typedef int32_t case_mapping(int32_t code);

static case_mapping *mapping_at(struct string string, size_t index, enum casing casing)
{
    uint32_t before = string_at(string, index - 1);
    if (casing == CASING_UPPER ||
        (casing == CASING_WORDS && (index == 0 || code_is_space(before) || code_is_among(before, "-({[<"))))
        return utf8proc_toupper;
    if ((casing == CASING_SENTENCE && index == 0) || (casing == CASING_TITLE && !is_cased(before)))
        return utf8proc_totitle;
    return utf8proc_tolower;
}

struct string string_recased(struct run *run, struct string string, enum casing casing)
{
    run_scan(run, 8 * (size_t)string.length);
    struct string result = {0};
    for (size_t i = 0; i < string.length; i++) {
        case_mapping *map = mapping_at(string, i, casing);
        bool lowers = map == utf8proc_tolower;
        int32_t code = (int32_t)string_at(string, i), parts[4];
        if (lowers && code == CAPITAL_SIGMA && has_cased_neighbour(string, i, -1) && !has_cased_neighbour(string, i, 1))
            code = FINAL_SIGMA;

        /* A letter that becomes several, as ß becomes SS, does so by way of its folded form. */
        bool may_expand = lowers ? code == DOTTED_CAPITAL_I : code != DOTTED_CAPITAL_I && code != CAPITAL_SHARP_S;
        may_expand &= map != utf8proc_totitle || !is_in(map(code), UTF8PROC_CATEGORY_LT, UTF8PROC_CATEGORY_LT);
        ptrdiff_t count = may_expand ? utf8proc_decompose_char(code, parts, 4, UTF8PROC_CASEFOLD, NULL) : 1;
        if (count <= 1)
            parts[0] = code;
        for (ptrdiff_t j = 0; j == 0 || j < count; j++) {
            int32_t mapped = j > 0 && map == utf8proc_totitle ? parts[j] : map(parts[j]);
            string_add_rune(run, &result, (rune)mapped | origin_of(string.runes[i]));
        }
    }
    return result;
}

bool string_has_casing(struct run *run, struct string string, enum casing casing)
{
    enum casing other = casing == CASING_LOWER ? CASING_UPPER : CASING_LOWER;
    return string_equal(run, string, string_recased(run, string, casing)) &&
           !string_equal(run, string, string_recased(run, string, other));
}
