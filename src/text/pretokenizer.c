#include "text/pretokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "base/numeric.h"

const char DIGIT_PATTERN[] = "\\p{N}";
const char BYTE_LEVEL_PATTERN[] = "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

#define CONTRACTIONS "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define WORD_LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"

#define GPT_4_PATTERN(number) CONTRACTIONS "|" WORD_LEAD "\\p{L}+|" number "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES

static const char LLAMA_3_PATTERN[] = GPT_4_PATTERN("\\p{N}{1,3}");
static const char MINICPM_5_PATTERN[] = GPT_4_PATTERN("\\p{N}+");
static const char QWEN_2_PATTERN[] = GPT_4_PATTERN("\\p{N}");
static const char QWEN_3_5_PATTERN[] =
    CONTRACTIONS "|" WORD_LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES;
static const char TEKKEN_PATTERN[] =
    WORD_LEAD UPPER "*" LOWER "+|" WORD_LEAD UPPER "+" LOWER "*|\\p{N}| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES;

/* Each pattern here takes time linear in the text, which one from a file might not. */
static const struct text_family families[] = {
    {.name = "gpt-2", .patterns = {BYTE_LEVEL_PATTERN}},
    {.name = "smollm", .patterns = {DIGIT_PATTERN, BYTE_LEVEL_PATTERN}},
    {.name = "starcoder", .patterns = {DIGIT_PATTERN, BYTE_LEVEL_PATTERN}},
    {.name = "refact", .patterns = {DIGIT_PATTERN, BYTE_LEVEL_PATTERN}},
    {.name = "llama-bpe", .patterns = {LLAMA_3_PATTERN}, .ignore_merges = true, .add_bos = true},
    {.name = "llama3", .patterns = {LLAMA_3_PATTERN}, .ignore_merges = true, .add_bos = true},
    {.name = "minicpm5", .patterns = {"\\p{N}{1,3}", MINICPM_5_PATTERN}, .ignore_merges = true},
    {.name = "tekken", .patterns = {TEKKEN_PATTERN}, .ignore_merges = true, .add_bos = true},
    {.name = "qwen2", .patterns = {QWEN_2_PATTERN}, .compose = true},
    {.name = "deepseek-r1-qwen", .patterns = {QWEN_2_PATTERN}, .compose = true},
    {.name = "qwen35", .patterns = {QWEN_3_5_PATTERN}, .compose = true},
};

const struct text_family *text_family_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strcmp(families[i].name, name) == 0)
            return &families[i];
    return NULL;
}

static bool same_patterns(const char *const *a, const char *const *b)
{
    for (size_t i = 0; i < MAX_PATTERNS; i++)
        if (a[i] && b[i] ? strcmp(a[i], b[i]) != 0 : a[i] != b[i])
            return false;
    return true;
}

const struct text_family *text_family_with(const char *const patterns[MAX_PATTERNS])
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (same_patterns(families[i].patterns, patterns))
            return &families[i];
    return NULL;
}

struct pretokenizer {
    pcre2_code *stages[MAX_PATTERNS];
    size_t n_stages;
    pcre2_match_context *limits;
};

static void release(void *object)
{
    struct pretokenizer *pretokenizer = object;
    for (size_t i = 0; i < pretokenizer->n_stages; i++)
        pcre2_code_free(pretokenizer->stages[i]);
    pcre2_match_context_free(pretokenizer->limits);
}

#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"

/* PCRE2's \s takes in U+180E, which is not white space to Unicode or to the tokenisers that models are trained with. */
static char *spell_out_white_space(struct arena *arena, const char *pattern)
{
    char *spelled = arena_alloc(arena, strlen(pattern), sizeof "[^" WHITE_SPACE "]"), *end = spelled;
    for (bool in_class = false; spelled && *pattern; pattern++) {
        if (pattern[0] == '\\' && (pattern[1] == 's' || pattern[1] == 'S')) {
            end = stpcpy(end, *++pattern == 'S' ? "[^" WHITE_SPACE "]" : in_class ? WHITE_SPACE : "[" WHITE_SPACE "]");
        } else {
            in_class = *pattern == '[' || (in_class && *pattern != ']');
            *end++ = *pattern;
        }
    }
    return spelled;
}

ingot_status pretokenizer_create(struct arena *arena, const struct text_family *family,
                                 const struct pretokenizer **pretokenizer, ingot_error *err)
{
    struct pretokenizer *made = arena_alloc(arena, 1, sizeof *made);
    if (!made || !arena_adopt(arena, made, release) || !(made->limits = pcre2_match_context_create(NULL)))
        return FAIL_NO_MEMORY(err);
    pcre2_set_match_limit(made->limits, UINT32_MAX); /* the patterns are ours, and linear; a word may be very long */
    for (size_t i = 0; i < MAX_PATTERNS && family->patterns[i]; i++) {
        const char *pattern = spell_out_white_space(arena, family->patterns[i]);
        if (!pattern)
            return FAIL_NO_MEMORY(err);
        int code;
        PCRE2_SIZE offset;
        made->stages[i] =
            pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP, &code, &offset, NULL);
        if (!made->stages[i] && code == PCRE2_ERROR_HEAP_FAILED)
            return FAIL_NO_MEMORY(err);
        if (!made->stages[i])
            return FAIL(err, INGOT_UNSUPPORTED, "PCRE2 cannot compile the %s pre-tokeniser: error %d", family->name,
                        code);
        pcre2_jit_compile(made->stages[made->n_stages++], PCRE2_JIT_COMPLETE); /* without JIT, PCRE2 interprets */
    }
    *pretokenizer = made;
    return INGOT_OK;
}

struct splitter {
    const struct pretokenizer *pretokenizer;
    pcre2_match_data *match;
    word_handler *handle;
    void *context;
    ingot_error *err;
};

/* Both a match and the gap before it are pieces. */
static ingot_status split(const struct splitter *splitter, size_t stage, struct span text)
{
    const struct pretokenizer *pretokenizer = splitter->pretokenizer;
    if (text.length > 0 && stage == pretokenizer->n_stages)
        return splitter->handle(splitter->context, text);
    for (size_t done = 0; done < text.length;) {
        int result = pcre2_match(pretokenizer->stages[stage], (PCRE2_SPTR)text.bytes, text.length, done,
                                 PCRE2_NO_UTF_CHECK, splitter->match, pretokenizer->limits);
        if (result == PCRE2_ERROR_NOMATCH)
            return split(splitter, stage + 1, span_from(text, done));
        if (result < 0)
            return FAIL(splitter->err, INGOT_NO_MEMORY, "PCRE2 cannot split the text: error %d", result);
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(splitter->match);
        size_t start = bounds[0], end = bounds[1];
        TRY(split(splitter, stage + 1, span_between(text, done, start)));
        TRY(split(splitter, stage + 1, span_between(text, start, end)));
        done = end;
    }
    return INGOT_OK;
}

ingot_status pretokenizer_split(const struct pretokenizer *pretokenizer, struct span text, word_handler *handle,
                                void *context, ingot_error *err)
{
    struct splitter splitter = {pretokenizer, pcre2_match_data_create(1, NULL), handle, context, err};
    ingot_status status = splitter.match ? split(&splitter, 0, text) : FAIL_NO_MEMORY(err);
    pcre2_match_data_free(splitter.match);
    return status;
}
