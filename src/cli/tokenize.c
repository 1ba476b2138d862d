#include <inttypes.h>
#include <stdlib.h>

#include "commands.h"
#include "input.h"
#include "locate.h"

struct tokenizing {
    ingot_tokenizer *tokenizer;
    struct text text;
    ingot_tokens tokens;
};

static ingot_status tokenize(struct tokenizing *job, const struct options *options, ingot_error *err)
{
    TRY(open_named_tokenizer(options, &job->tokenizer, err));
    TRY(text_read(options->file, MAX_CORPUS_MIB, &job->text, err));
    unsigned flags = options->plain ? 0 : INGOT_ADD_BOS | INGOT_PARSE_SPECIAL;
    TRY(ingot_encode(job->tokenizer, job->text.bytes, job->text.length, flags, &job->tokens, err));
    for (size_t i = 0; i < job->tokens.count; i++)
        printf("%s%" PRIu32, i ? " " : "", job->tokens.ids[i]);
    putchar('\n');
    return INGOT_OK;
}

ingot_status command_tokenize(const struct options *options, ingot_error *err)
{
    struct tokenizing job = {0};
    ingot_status status = tokenize(&job, options, err);
    ingot_tokens_free(&job.tokens);
    free(job.text.bytes);
    ingot_tokenizer_close(job.tokenizer);
    return status;
}
