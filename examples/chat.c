/* A streaming chat, a line for each turn, until an empty one: cc chat.c $(pkg-config --cflags --libs ingot) -o chat */
#include <err.h>
#include <ingot.h>
#include <stdio.h>
#define TRY(failure) ((failure) ? errx(1, "%s", error.message) : (void)0)

int main(int argc, char **argv)
{
    ingot_error error = {.message = "out of memory"}; /* unless Ingot says otherwise */
    ingot_model *model;
    const ingot_tokenizer *tokenizer;
    ingot_decoder *decoder;
    ingot_session *session;
    ingot_answer *answer;
    ingot_answer_options options = {0};
    TRY(ingot_model_open(argc > 1 ? argv[1] : "model.gguf", &model, &error));
    uint32_t vocabulary = ingot_model_describe(model)->vocabulary;
    TRY(ingot_model_tokenizer(model, &tokenizer, &error));
    TRY(ingot_decoder_open(tokenizer, &decoder, &error));
    TRY(ingot_sampler_open(vocabulary, ingot_model_sampling(model), &options.sampler, &error));
    TRY(ingot_session_open(model, &(ingot_session_options){.context = 4096}, &session, &error));
    ingot_message messages[4096]; /* the context fills first */
    ingot_tokens prompt = {0};
    char *text;
    for (size_t n = 0, length, bytes; n < 4096 && scanf("%m[^\n]%zn%*c", &text, &length) == 1; prompt.count = 0) {
        messages[n++] = (ingot_message){"user", text, length};
        TRY(ingot_encode_chat(tokenizer, messages, n, &prompt, &error)); /* all of it, but only what is new is run */
        TRY(ingot_answer_open(ingot_session_sequence(session, 0), prompt.ids, prompt.count, &options, &answer, &error));
        FILE *reply = open_memstream(&text, &length);
        for (uint32_t token; TRY(!reply || ingot_answer_next(answer, &token, &error)), token != INGOT_NO_TOKEN;) {
            const char *piece = ingot_decoder_push(decoder, token, &bytes);
            dprintf(fileno(stdout), "%.*s", (int)fwrite(piece, 1, bytes, reply), piece); /* kept, and shown at once */
        }
        ingot_decoder_finish(decoder, &bytes);
        dprintf(fileno(stdout), "\n\n");
        TRY(fclose(reply));
        messages[n++] = (ingot_message){"assistant", text, length};
        ingot_answer_close(answer);
    }
}
