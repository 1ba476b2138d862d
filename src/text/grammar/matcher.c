#include "text/grammar/matcher.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"
#include "text/grammar/grammar.h"
#include "text/grammar/reader.h"

/* A mask's time grows with the branches that are open, and other answers wait for it. Past this much work it reads only
 * likely tokens, and past twice as much only single bytes, which can still spell every value. */
enum { MASK_WORK = 1 << 22, LIKELY_LOGIT_RANGE = 10 };

/* How far an answer is on the way to its value. */
struct approach {
    enum stage { MAY_REASON, STARTS_REASONING, REASONS, BEFORE_VALUE, IN_VALUE } stage;
    uint32_t n_matched; /* bytes of the marker that comes next */
    struct gap gap;
};

enum verdict { UNTRIED, ALLOWED, FORBIDDEN };

struct matcher {
    const ingot_grammar *grammar;
    struct approach now, kept;
    struct reader reader;
    uint8_t head_verdicts[1 << 16]; /* during one mask */
};

ingot_status matcher_open(const ingot_grammar *grammar, struct matcher **matcher, ingot_error *err)
{
    if (!(*matcher = calloc(1, sizeof **matcher)) || !reader_open(&(*matcher)->reader, &grammar->rules)) {
        matcher_close(*matcher);
        *matcher = NULL;
        return FAIL_NO_MEMORY(err);
    }
    (*matcher)->grammar = grammar;
    (*matcher)->now.stage = (*matcher)->kept.stage = grammar->reasoning_start.length > 0 ? MAY_REASON
                                                     : grammar->reasoning_end.length > 0 ? REASONS
                                                                                         : BEFORE_VALUE;
    return INGOT_OK;
}

void matcher_close(struct matcher *matcher)
{
    if (matcher)
        reader_close(&matcher->reader);
    free(matcher);
}

/* ---- Bytes ---- */

/* The longest start of the marker that a text ends in, if it ended in `matched` bytes of it before `byte`. */
static uint32_t match_on(struct span marker, uint32_t matched, uint8_t byte)
{
    for (uint32_t length = matched + 1; length > 0; length--)
        if ((uint8_t)marker.bytes[length - 1] == byte &&
            memcmp(marker.bytes, marker.bytes + matched + 1 - length, length - 1) == 0)
            return length;
    return 0;
}

static bool take_byte(struct matcher *matcher, uint8_t byte)
{
    struct approach *now = &matcher->now;
    if (now->stage == IN_VALUE)
        return reader_take(&matcher->reader, byte);
    struct span start = matcher->grammar->reasoning_start, end = matcher->grammar->reasoning_end;
    if (now->stage == REASONS) {
        if ((now->n_matched = match_on(end, now->n_matched, byte)) == end.length)
            *now = (struct approach){.stage = BEFORE_VALUE};
        return true;
    }
    if (now->stage != BEFORE_VALUE && byte == (uint8_t)start.bytes[now->n_matched]) {
        now->stage = STARTS_REASONING;
        if (++now->n_matched == start.length)
            *now = (struct approach){.stage = REASONS};
        return true;
    }
    if (now->stage == STARTS_REASONING)
        return false;
    if (byte <= ' ')
        return gap_take(&now->gap, byte, 0);
    now->stage = IN_VALUE;
    return reader_take(&matcher->reader, byte);
}

static bool take_text(struct matcher *matcher, struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!take_byte(matcher, (uint8_t)text.bytes[i]))
            return false;
    return text.length > 0;
}

/* ---- Tokens ---- */

/* A marker may be a control token. No other is allowed, whatever its name spells. */
static bool take_token(struct matcher *matcher, uint32_t token)
{
    const ingot_grammar *grammar = matcher->grammar;
    if (tokenizer_is_end(grammar->tokenizer, token))
        return reader_is_complete(&matcher->reader);
    struct span text;
    bool is_control;
    if (!(text.bytes = tokenizer_text(grammar->tokenizer, token, &text.length, &is_control)))
        return false;
    enum stage stage = matcher->now.stage;
    return (!is_control || (stage == MAY_REASON && span_equal(text, grammar->reasoning_start)) ||
            (stage == REASONS && span_equal(text, grammar->reasoning_end))) &&
           take_text(matcher, text);
}

/* Passes its argument on. */
static bool rewind_after(struct matcher *matcher, bool is_taken)
{
    matcher->now = matcher->kept;
    reader_rewind(&matcher->reader);
    return is_taken;
}

bool matcher_accept(struct matcher *matcher, uint32_t token)
{
    if (!take_token(matcher, token))
        return rewind_after(matcher, false);
    matcher->kept = matcher->now;
    reader_keep(&matcher->reader);
    return true;
}

/* Inside a free string nearly all tokens are plain, and anywhere else nearly all fall with their first two bytes. */
static bool allows(struct matcher *matcher, uint32_t token, int64_t plain_room, bool may_read)
{
    struct token_outline outline = matcher->grammar->outlines[token];
    if (outline.plain_length > 0 && plain_room >= 0)
        return outline.plain_length <= plain_room;
    if (!outline.is_unusual) {
        if (!may_read)
            return false;
        uint8_t *verdict = &matcher->head_verdicts[outline.head];
        if (*verdict == UNTRIED) {
            char head[] = {(char)(outline.head >> 8), (char)outline.head};
            *verdict = rewind_after(matcher, take_text(matcher, (struct span){head, 2})) ? ALLOWED : FORBIDDEN;
        }
        if (*verdict == FORBIDDEN)
            return false;
    }
    return rewind_after(matcher, take_token(matcher, token));
}

static float greatest(const float *logits, uint32_t count)
{
    float most = -INFINITY;
    for (uint32_t i = 0; i < count; i++)
        most = MAX(most, logits[i]);
    return most;
}

void matcher_mask(struct matcher *matcher, float *logits, uint32_t count)
{
    const ingot_grammar *grammar = matcher->grammar;
    int64_t plain_room = reader_plain_room(&matcher->reader);
    memset(matcher->head_verdicts, UNTRIED, sizeof matcher->head_verdicts);
    bool allows_any = false;
    uint32_t n_known = MIN(count, grammar->n_tokens);
    float least_likely = NAN; /* until it is needed */
    matcher->reader.work = 0;
    for (uint32_t token = 0; token < count; token++) {
        uint64_t budgets_spent = matcher->reader.work / MASK_WORK;
        if (budgets_spent == 1 && token < n_known && isnan(least_likely))
            least_likely = greatest(logits + token, n_known - token) - LIKELY_LOGIT_RANGE;
        bool may_read = budgets_spent == 0 || (budgets_spent == 1 && logits[token] >= least_likely);
        if (token < n_known && allows(matcher, token, plain_room, may_read))
            allows_any = true;
        else
            logits[token] = -INFINITY;
    }
    /* Only a vocabulary that lacks some byte can get stuck, and then the answer ends. */
    for (uint32_t token = 0; !allows_any && token < count; token++)
        if (tokenizer_is_end(grammar->tokenizer, token))
            logits[token] = 0;
}
