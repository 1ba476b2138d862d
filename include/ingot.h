/* Ingot: LLM inference on Tenstorrent Blackhole, on CUDA and on the CPU. This header is the library's manual.
 *
 * To answer a question, less the checks and the closing; examples/chat.c is a whole program:
 *
 *     ingot_model_open("model.gguf", &model, &err);
 *     ingot_model_tokenizer(model, &tokenizer, &err);
 *     ingot_encode_chat(tokenizer, &(ingot_message){.role = "user", .content = "Hi"}, 1, &prompt, &err);
 *     ingot_decoder_open(tokenizer, &decoder, &err);
 *     ingot_sampler_open(ingot_model_describe(model)->vocabulary, ingot_model_sampling(model), &sampler, &err);
 *     ingot_session_open(model, &(ingot_session_options){.context = 4096}, &session, &err);
 *
 *     ingot_answer_options options = {.sampler = sampler, .max_tokens = 100};
 *     ingot_answer_open(ingot_session_sequence(session, 0), prompt.ids, prompt.count, &options, &answer, &err);
 *     while (ingot_answer_next(answer, &token, &err) == INGOT_OK && token != INGOT_NO_TOKEN)
 *         fputs(ingot_decoder_push(decoder, token, &length), stdout);
 *
 * Contents
 *     For any program:   Version, Errors, Models, Text to tokens, Tokens to text, Sampling, Devices, Sessions, Answers
 *     For a server:      Many answers at once, Chat templates, Grammars
 *     For tools:         Steps, Packs, Examinations, Time, Embedded device programs
 *
 * Failures. The library never prints, exits or reads the environment. A call that can fail returns a status, and on
 * failure fills `err` with one line that names the cause. `err` may be NULL; no other pointer may, unless its comment
 * says so. After a failure, a handle or text that the call would have given is NULL, a list of tokens is as it was, and
 * any other result means nothing.
 *
 * Lifetimes. Close each handle before whatever it was opened from or with. Each _close accepts NULL. What a _describe
 * returns belongs to its handle, and lasts until that closes. A call copies what it needs of its arguments, handles
 * apart. Nothing is allocated per token.
 *
 * Threads. Models, tokenisers, templates and grammars never change, and any number of threads may share them. Every
 * other handle is for one thread at a time. A session counts as one handle with all its sequences and answers, so two
 * answers of one session must not be used at once: see Many answers at once. Separate sessions may run at once. */
#ifndef INGOT_H
#define INGOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INGOT_API __attribute__((visibility("default")))

/* ---- Version ---- */

/* Of this header. Before 1.0, a new minor version may change the interface. */
#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 1
#define INGOT_VERSION_PATCH 0

/* Of the library that is running, as "major.minor.patch". */
INGOT_API const char *ingot_version(void);

/* ---- Errors ---- */

typedef enum ingot_status {
    INGOT_OK,
    INGOT_BAD_ARGUMENT, /* the caller asked for something that makes no sense */
    INGOT_BAD_FILE,     /* a file is damaged, or is not what it should be */
    INGOT_UNSUPPORTED,  /* valid, but not something Ingot or this device runs */
    INGOT_TOO_LONG,     /* more tokens than the context holds */
    INGOT_NO_MEMORY,    /* on the host or on the device */
    INGOT_IO,           /* the operating system refused */
    INGOT_DEVICE,       /* the device is absent, refused a step or hung */
} ingot_status;

typedef struct ingot_error {
    ingot_status status;
    char message[512];
} ingot_error;

/* ---- Models ---- */

typedef struct ingot_model ingot_model;

typedef struct ingot_model_info {
    const char *architecture;
    const char *format;       /* of the files */
    uint32_t vocabulary;      /* tokens are below this, and it is the length of a row of logits */
    uint32_t trained_context; /* in tokens */
    uint32_t attention_layers;
    uint32_t experts; /* in each layer of a mixture; otherwise 0 */
    uint64_t parameters;
    uint64_t weight_bytes;          /* as stored */
    uint64_t weight_bytes_per_step; /* those that one decoded token reads: of the embeddings, only its own row */
    uint64_t cache_bytes_per_token; /* what each token of context takes, and each later token reads */
    uint64_t state_bytes;           /* of a recurrent model: what each decoded token reads, and writes anew */
} ingot_model_info;

typedef struct ingot_tensor_info {
    const char *name;
    const char *type; /* such as "Q8_0" */
    uint32_t rows, columns;
    uint64_t bytes;
} ingot_tensor_info;

/* `path` is a GGUF file or a Hugging Face folder on this machine. The library downloads nothing: the command
 * `ingot pull owner/repo` does, and prints the path. The weights are mapped, not read. */
INGOT_API ingot_status ingot_model_open(const char *path, ingot_model **model, ingot_error *err);

/* The same, but matrices of floats are read and quantised to `type`, "q8_0" or "q4_0". `threads` may be 0 for all. */
INGOT_API ingot_status ingot_model_open_quantised(const char *path, const char *type, uint32_t threads,
                                                  ingot_model **model, ingot_error *err);
INGOT_API void ingot_model_close(ingot_model *model);
INGOT_API const ingot_model_info *ingot_model_describe(const ingot_model *model);

/* The model's weights, by index; false past the last. */
INGOT_API bool ingot_model_tensor_at(const ingot_model *model, size_t index, ingot_tensor_info *tensor);

/* ---- Text to tokens ---- */

typedef struct ingot_tokenizer ingot_tokenizer;

/* A growing list. Start it zeroed, and release it with ingot_tokens_free. */
typedef struct ingot_tokens {
    uint32_t *ids;
    size_t count, capacity;
} ingot_tokens;

typedef struct ingot_message {
    const char *role;    /* "system", "user" or "assistant" */
    const char *content; /* UTF-8; NULL for none */
    size_t length;       /* of the content, in bytes; 0 if it ends in NUL */
} ingot_message;

enum {
    INGOT_ADD_BOS = 1,       /* where the model asks for one, and the text does not start with it */
    INGOT_PARSE_SPECIAL = 2, /* "<|im_end|>" in the text becomes that token */
};

/* The model's own tokeniser, which closes with it. Fails for a model that comes without a vocabulary. */
INGOT_API ingot_status ingot_model_tokenizer(const ingot_model *model, const ingot_tokenizer **tokenizer,
                                             ingot_error *err);

/* A tokeniser alone. `path` is as for ingot_model_open, but the weights and architecture may be absent or unknown. */
INGOT_API ingot_status ingot_tokenizer_open(const char *path, ingot_tokenizer **tokenizer, ingot_error *err);
INGOT_API void ingot_tokenizer_close(ingot_tokenizer *tokenizer);

/* Appends the tokens of `text`, which must be UTF-8. */
INGOT_API ingot_status ingot_encode(const ingot_tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                                    ingot_tokens *tokens, ingot_error *err);

/* Appends a conversation in the model's chat template, up to where the assistant's next answer starts. No message's
 * content ever becomes a control token. */
INGOT_API ingot_status ingot_encode_chat(const ingot_tokenizer *tokenizer, const ingot_message *messages,
                                         size_t n_messages, ingot_tokens *tokens, ingot_error *err);
INGOT_API void ingot_tokens_free(ingot_tokens *tokens);

/* The token that starts a text; false if the model wants none. */
INGOT_API bool ingot_tokenizer_bos(const ingot_tokenizer *tokenizer, uint32_t *token);

/* Whether the token ends the text or the model's turn. */
INGOT_API bool ingot_token_is_end(const ingot_tokenizer *tokenizer, uint32_t token);

/* A token's own bytes, which may be part of a character; for a control token, its name. They need not end in NUL,
 * and last as long as the tokeniser. NULL past the vocabulary. */
INGOT_API const char *ingot_token_text(const ingot_tokenizer *tokenizer, uint32_t token, size_t *length,
                                       bool *is_control);

/* ---- Tokens to text ---- */

/* A token may end in the middle of a character. A decoder holds such bytes back, so all it returns is whole UTF-8. */
typedef struct ingot_decoder ingot_decoder;

INGOT_API ingot_status ingot_decoder_open(const ingot_tokenizer *tokenizer, ingot_decoder **decoder, ingot_error *err);
INGOT_API void ingot_decoder_close(ingot_decoder *decoder);

/* The text that `token` completes: `*length` bytes, perhaps none, and then a NUL. It is valid until the decoder's next
 * call. Control tokens have no text, and bytes that belong to no character become U+FFFD. Where the tokeniser puts a
 * space before a text, the first space is dropped; to continue a text, push its tokens first. */
INGOT_API const char *ingot_decoder_push(ingot_decoder *decoder, uint32_t token, size_t *length);

/* Ends the text: returns U+FFFD if a character was left unfinished. The decoder is then as new. */
INGOT_API const char *ingot_decoder_finish(ingot_decoder *decoder, size_t *length);

/* ---- Sampling ---- */

typedef struct ingot_sampler ingot_sampler;
typedef struct ingot_grammar ingot_grammar;

typedef struct ingot_logit_bias {
    uint32_t token;
    float bias;
} ingot_logit_bias;

/* Start from a copy of ingot_model_sampling, since a model is at its best as its makers sample it. Zero turns each of
 * these off, so all zero picks the likeliest token.
 *
 * Biases and penalties come first, then the filters in this order, and then the temperature, as in llama.cpp. The
 * likeliest token always passes. */
typedef struct ingot_sampler_options {
    uint32_t top_k;     /* keeps the k likeliest */
    double top_p;       /* keeps the fewest likeliest that hold this share of what is left */
    double min_p;       /* keeps those at least this share as likely as the likeliest */
    double temperature; /* 0 always picks the likeliest */
    uint64_t seed;      /* the same seed draws the same tokens, and 0 is a seed like any other */

    /* As in transformers, it divides the logit of each token in the prompt or the answer, or multiplies it if it is
     * negative: after the biases, and before the other penalties. 1 is off too. */
    double repeat_penalty;
    uint32_t repeat_last_n; /* only this many of the latest tokens count for it; 0 for all */

    double presence_penalty;        /* taken off the logit of each token that this sampler has drawn */
    double frequency_penalty;       /* taken off once for each time that it has */
    const ingot_logit_bias *biases; /* added to logits */
    size_t n_biases;
    const ingot_grammar *grammar; /* only what it allows is drawn, once through: open a sampler for each answer */
    bool wants_logprobs;          /* see ingot_answer_logprobs */
    uint32_t top_logprobs;        /* at most INGOT_MAX_TOP_LOGPROBS */
} ingot_sampler_options;

/* The model's own settings where it states them, and else Ingot's defaults; the seed is 0. They last as long as it. */
INGOT_API const ingot_sampler_options *ingot_model_sampling(const ingot_model *model);

/* `vocabulary` is the model's: see ingot_model_info. */
INGOT_API ingot_status ingot_sampler_open(uint32_t vocabulary, const ingot_sampler_options *options,
                                          ingot_sampler **sampler, ingot_error *err);
INGOT_API void ingot_sampler_close(ingot_sampler *sampler);

/* ---- Devices ---- */

/* All zero is the best device at hand. */
typedef struct ingot_device_options {
    const char *name;          /* "auto" (or NULL), or one from ingot_device_name_at */
    const char *ttsim_library; /* the path of Tenstorrent's simulator, for "ttsim" */
    uint32_t threads;          /* on the CPU, or to load a card; 0 for every core the process may use */
    uint64_t hazard_seed; /* unless 0, "sim" fails at whatever might go wrong on a card; seeds its garbage and delays */
    bool timing_only;     /* the logits will not be looked at, so "sim" need not compute them */
    const char *pack_folder; /* where packs are kept, or NULL for none: see ingot_model_pack */
} ingot_device_options;

typedef struct ingot_device_info {
    const char *name; /* never "auto" */
    char description[128];
    uint64_t memory_bytes; /* free for weights and cache */
    uint32_t max_rows;     /* the most tokens that it takes at once */
    bool simulated;        /* wall time on it says nothing about the hardware */
    bool modelled;         /* it keeps the time that the hardware would take: see ingot_session_time */
} ingot_device_info;

/* The devices that Ingot knows of, by index; NULL past the last. */
INGOT_API const char *ingot_device_name_at(size_t index);

/* Touches no hardware. INGOT_BAD_ARGUMENT for an unknown name, INGOT_UNSUPPORTED for one that is not in this build. */
INGOT_API ingot_status ingot_device_check_name(const char *name, ingot_error *err);

/* "auto" takes no device that Ingot has not run on. If `name` is "auto" and the machine has such a device, this is its
 * name; otherwise NULL. Touches no hardware. */
INGOT_API const char *ingot_device_passed_over(const char *name);

/* Opens the device, describes it and closes it again. */
INGOT_API ingot_status ingot_device_probe(const ingot_device_options *options, ingot_device_info *info,
                                          ingot_error *err);

/* ---- Sessions ---- */

/* A model loaded on a device, with a cache for a fixed number of sequences. */
typedef struct ingot_session ingot_session;

/* A run of tokens whose keys and values are in the cache. It starts empty, and belongs to its session. */
typedef struct ingot_sequence ingot_sequence;

/* Zero is the default of each. Device memory is reserved at open, so say what you know. */
typedef struct ingot_session_options {
    ingot_device_options device;
    uint32_t sequences;     /* by default one */
    uint32_t context;       /* the most tokens in each; by default the trained context, or as much of it as fits */
    uint64_t prompt_tokens; /* a sequence will hold at least this many: too many are refused before weights load */
    uint64_t total_tokens;  /* none will hold more, prompt and answer together: the context is cut down to it */
    /* Each sequence may have the context that one alone would, but all of them together only what fits. Answers then
     * make room for each other: see ingot_answers_advance. */
    bool pools_cache;
} ingot_session_options;

/* What became of the model's pack when a session opened: see Packs. */
typedef enum ingot_pack_use {
    INGOT_PACK_NONE,
    INGOT_PACK_USED,
    INGOT_PACK_REPLACED,    /* it was stale or damaged */
    INGOT_PACK_PASSED_OVER, /* likewise, and it was not replaced: that failed, or the session is timing_only */
} ingot_pack_use;

typedef struct ingot_session_info {
    ingot_device_info device;
    uint32_t sequences, context;
    uint64_t cache_tokens; /* that all the sequences together can hold */
    uint32_t max_draft;    /* the most tokens in a draft: see ingot_session_draw */
    ingot_pack_use pack;
} ingot_session_info;

INGOT_API ingot_status ingot_session_open(const ingot_model *model, const ingot_session_options *options,
                                          ingot_session **session, ingot_error *err);
INGOT_API void ingot_session_close(ingot_session *session);
INGOT_API const ingot_session_info *ingot_session_describe(const ingot_session *session);

/* By index; NULL past the last. */
INGOT_API ingot_sequence *ingot_session_sequence(ingot_session *session, size_t index);

/* ---- Answers ---- */

/* The tokens that follow one prompt in one sequence. */
typedef struct ingot_answer ingot_answer;

#define INGOT_NO_TOKEN UINT32_MAX

/* A draft lets one step give several tokens. It changes none of them, at any temperature. */
typedef enum ingot_drafts {
    INGOT_DRAFTS_LOOKUP, /* from where the text so far repeats itself, and only as far as that pays on the device */
    INGOT_DRAFTS_OFF,
} ingot_drafts;

/* Zero is the default of each but the first. */
typedef struct ingot_answer_options {
    ingot_sampler *sampler;
    uint64_t max_tokens; /* the most in the answer, not counting the prompt; by default, until the context is full */
    bool ignore_end;     /* an end token is a token like any other */
    ingot_drafts drafts;
    bool reads_only; /* it only reads the prompt into the cache, and has no tokens */
} ingot_answer_options;

typedef enum ingot_finish {
    INGOT_UNFINISHED,
    INGOT_FINISH_END,    /* the model drew an end token, which is not part of the answer */
    INGOT_FINISH_LENGTH, /* it reached max_tokens, or the end of the context */
} ingot_finish;

typedef struct ingot_answer_info {
    ingot_finish finish;
    size_t n_cached;              /* the prompt's tokens that the session held already */
    size_t n_drafted, n_accepted; /* the guesses that were checked, and those of them that held */
} ingot_answer_info;

/* Copies the prompt and syncs the sequence to it, but runs nothing. Until the answer closes, the sequence and the
 * sampler are its own. */
INGOT_API ingot_status ingot_answer_open(ingot_sequence *sequence, const uint32_t *prompt, size_t n_prompt,
                                         const ingot_answer_options *options, ingot_answer **answer, ingot_error *err);
INGOT_API void ingot_answer_close(ingot_answer *answer);

/* It is kept up to date as the answer goes on. */
INGOT_API const ingot_answer_info *ingot_answer_describe(const ingot_answer *answer);

/* The next token, for which it runs the model unless one is waiting; INGOT_NO_TOKEN once the answer has finished. The
 * sequence then holds the prompt and all that was drawn but the last token, ready for the next turn. After a failure,
 * close the answer. */
INGOT_API ingot_status ingot_answer_next(ingot_answer *answer, uint32_t *token, ingot_error *err);

enum { INGOT_MAX_TOP_LOGPROBS = 20 };

/* Natural logarithms of the model's own probabilities, before any bias, penalty, filter or temperature. */
typedef struct ingot_logprobs {
    float logprob; /* of the token that was drawn */
    uint32_t n_top;
    struct ingot_logprob {
        uint32_t token;
        float logprob;
    } top[INGOT_MAX_TOP_LOGPROBS]; /* the likeliest first */
} ingot_logprobs;

/* Of the token that the answer gave last, until it runs the model again; NULL unless its sampler wants them. */
INGOT_API const ingot_logprobs *ingot_answer_logprobs(const ingot_answer *answer);

/* ---- Many answers at once ---- */

/* Open a session with several sequences, and for each prompt a sampler, and an answer in an idle sequence. One thread
 * then runs them all. Answers may join and leave between any two advances:
 *
 *     while (n_answers > 0 && ingot_answers_advance(answers, n_answers, &err) == INGOT_OK) {
 *         size_t n_unfinished = 0;
 *         for (size_t i = 0; i < n_answers; i++) {
 *             while ((token = ingot_answer_take(answers[i])) != INGOT_NO_TOKEN)
 *                 deliver(answers[i], token);
 *             if (ingot_answer_describe(answers[i])->finish == INGOT_UNFINISHED)
 *                 answers[n_unfinished++] = answers[i];
 *             else
 *                 ingot_answer_close(answers[i]);
 *         }
 *         n_answers = n_unfinished;
 *     }
 */

/* For a new answer, a sequence that has none open: the one whose conversation the prompt goes on with, or else the one
 * that has been idle longest. NULL if there is none. Whichever it is, the answer shares what any other sequence holds
 * of its prompt. */
INGOT_API ingot_sequence *ingot_session_idle_sequence(ingot_session *session, const uint32_t *prompt, size_t n_prompt);

/* Runs the model once for answers of one session, oldest first: a token or more for each that is past its prompt, and a
 * chunk of the shortest prompts, so that a long one holds nobody up. When the cache is full, idle sequences are
 * emptied; and then the newest answers wait, to be read in again later. Each answer is what it would be alone.
 *
 * After a failure none of the answers can go on, since their samplers may have drawn tokens that were lost: close both.
 * The session can take new answers, unless the status is INGOT_DEVICE. */
INGOT_API ingot_status ingot_answers_advance(ingot_answer *const *answers, size_t n_answers, ingot_error *err);

/* The next token if one is waiting, and else INGOT_NO_TOKEN. It never runs the model. Take them all after each advance,
 * and then see whether the answer has finished. */
INGOT_API uint32_t ingot_answer_take(ingot_answer *answer);

/* ---- Chat templates ---- */

/* A Jinja template, parsed. */
typedef struct ingot_template ingot_template;

/* With `source` NULL, the model's own. With `tokenizer` NULL, it can render but not encode. */
INGOT_API ingot_status ingot_template_open(const ingot_tokenizer *tokenizer, const char *source, size_t length,
                                           ingot_template **chat_template, ingot_error *err);
INGOT_API void ingot_template_close(ingot_template *chat_template);

/* `request` is the JSON of an OpenAI chat request, of which `messages`, `tools`, `add_generation_prompt` (by default
 * true) and `chat_template_kwargs` count. So does `answer_start`, an array of pieces that are put after the prompt:
 * each a string, or {"markup": string} for one that may spell control tokens. `*prompt` ends in NUL,
 * and the caller releases it with free. */
INGOT_API ingot_status ingot_template_render(const ingot_template *chat_template, const char *request, size_t length,
                                             char **prompt, size_t *prompt_length, ingot_error *err);

/* Appends that prompt's tokens. No other text from the request ever becomes a control token. */
INGOT_API ingot_status ingot_template_encode(const ingot_template *chat_template, const char *request, size_t length,
                                             ingot_tokens *tokens, ingot_error *err);

/* ---- Grammars ---- */

/* Zero is the default of each, and NULL of all. */
typedef struct ingot_grammar_options {
    /* Where the model reasons, the schema binds only what follows the end of that, such as "</think>". */
    const char *reasoning_end;
    const char *reasoning_start; /* the answer may open reasoning with this; NULL if the prompt has opened it */
    bool is_lenient;             /* a keyword that cannot be enforced is passed over, and not refused */
} ingot_grammar_options;

/* The texts that are one JSON value of a JSON schema, and then an end token. Any number of samplers may share
 * it. INGOT_UNSUPPORTED names a keyword that cannot be enforced. */
INGOT_API ingot_status ingot_grammar_open(const ingot_tokenizer *tokenizer, const char *schema, size_t length,
                                          const ingot_grammar_options *options, ingot_grammar **grammar,
                                          ingot_error *err);
INGOT_API void ingot_grammar_close(ingot_grammar *grammar);

/* ---- Steps ---- */

/* What answers are made of, for a program that wants logits or a loop of its own. */

/* Tokens to append to one sequence. */
typedef struct ingot_feed {
    ingot_sequence *sequence;
    const uint32_t *tokens;
    size_t n_tokens;
    size_t n_logits; /* how many of them, counted from the last, want the logits of the token after */
} ingot_feed;

/* Runs the model: a prompt is one long feed, and decoding is a feed of one token for each sequence. Feeds name
 * different sequences and may be of any length. `logits` receives [the sum of n_logits][vocabulary], in the order
 * fed, and may be NULL if that is none. After a failure no sequence keeps any of its feed. */
INGOT_API ingot_status ingot_session_step(ingot_session *session, const ingot_feed *feeds, size_t n_feeds,
                                          float *logits, ingot_error *err);

/* The text so far, for the repeat penalty; each token drawn is added to it. An answer sets it to its prompt. */
INGOT_API void ingot_sampler_set_text(ingot_sampler *sampler, const uint32_t *tokens, size_t n_tokens);

/* Draws a token from one row of logits. */
INGOT_API uint32_t ingot_sampler_pick(ingot_sampler *sampler, const float *logits);

/* The token that follows one feed. */
typedef struct ingot_draw {
    ingot_sampler *sampler;
    uint32_t token;      /* out: it follows the sequence, and is not in it yet */
    uint32_t n_accepted; /* out: how many tokens of the draft were drawn before it */
} ingot_draw;

/* As ingot_session_step, but fills one of `draws` for each feed that wants logits, and they never reach the caller. A
 * device that can shortlist them itself does, wherever that draws the very same token.
 *
 * A feed that wants several rows ends in a draft: its last n_logits - 1 tokens are a guess at what will be drawn. Rows
 * are drawn from for as long as the guess holds, and the rest of it is cut from the sequence, so the result is that of
 * a token at a time. Such a feed has at most max_draft + 1 tokens in all. */
INGOT_API ingot_status ingot_session_draw(ingot_session *session, const ingot_feed *feeds, size_t n_feeds,
                                          ingot_draw *draws, ingot_error *err);

INGOT_API size_t ingot_sequence_length(const ingot_sequence *sequence);

/* Forgets all but the first `length` tokens. The sequence may end up shorter: a recurrent model can go back only to
 * where it has kept its state, and what answers have shared is cut in whole blocks of 64. */
INGOT_API void ingot_sequence_truncate(ingot_sequence *sequence, size_t length);

/* Cuts the sequence back to what it shares with the start of `tokens`, and returns that length: feed the rest. The
 * last token is always left to feed, since logits are not kept. */
INGOT_API size_t ingot_sequence_sync(ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens);

/* For benchmarks: replaces the sequence with `length` positions of random keys and values, without running the model.
 * A recurrent state is left at zero. */
INGOT_API ingot_status ingot_sequence_fill_random(ingot_sequence *sequence, size_t length, ingot_error *err);

/* ---- Packs ---- */

typedef struct ingot_pack_info {
    char path[4096];
    uint64_t bytes;
    bool was_good; /* so nothing was written */
} ingot_pack_info;

/* Keeps the model's weights in `pack_folder`, which it makes, in the order that a Tensix device wants them. Sessions
 * that are given that folder then open faster, and compute the same. They never make a pack, but replace a bad one. */
INGOT_API ingot_status ingot_model_pack(const ingot_model *model, const ingot_device_options *options,
                                        ingot_pack_info *info, ingot_error *err);

/* ---- Examinations ---- */

/* A stage of an examination has passed, and this is what it found. */
typedef void ingot_finding_handler(void *context, const char *stage, const char *finding);

/* Tests the device stage by stage. The first failure ends it, and its message says what to do. */
INGOT_API ingot_status ingot_device_examine(const ingot_device_options *options, ingot_finding_handler *handle,
                                            void *context, ingot_error *err);

/* ---- Time ---- */

/* The device's memory bandwidth: the maker's figure, or else a measurement that takes up to a second. */
INGOT_API ingot_status ingot_session_bandwidth(const ingot_session *session, double *bytes_per_second,
                                               ingot_error *err);

/* Only the difference between two readings means anything. */
typedef struct ingot_device_time {
    double seconds; /* on a modelled device its own time, in which the host's work takes none; else wall time */
    double dram_busy_seconds; /* the mean over the banks; NaN unless the device is modelled */
} ingot_device_time;

INGOT_API ingot_device_time ingot_session_time(const ingot_session *session);

enum { INGOT_WAIT_WEIGHTS, INGOT_WAIT_OPERANDS, INGOT_WAIT_CACHE, INGOT_WAIT_COUNT };

/* What one worker, a core or a thread, did for one op. */
typedef struct ingot_span {
    uint32_t op, worker;            /* both count from 0 */
    double start, end;              /* in seconds from the start of the profile */
    double waits[INGOT_WAIT_COUNT]; /* how much of that it waited for each; zero where the device cannot tell */
} ingot_span;

/* Each moment is split evenly among the workers that are in an op. An op that the device has fused into a neighbour
 * has bytes, but no time. */
typedef struct ingot_op_profile {
    const char *kind;               /* such as "matmul" */
    char role[48];                  /* such as "attn_q"; the same in every layer */
    const char *weight;             /* the tensor's name, which lasts as long as the model; NULL if it has none */
    uint64_t bytes;                 /* the stored weights and cache that it has to read */
    double seconds;                 /* its part of the profile's time */
    double waits[INGOT_WAIT_COUNT]; /* how much of that went on waiting for each */
    double worker_seconds;          /* the sum of its spans */
} ingot_op_profile;

typedef struct ingot_profile {
    double seconds;         /* the sum of the ops' and of the next two */
    double barrier_seconds; /* before and between ops, with no worker in any */
    double host_seconds;    /* from the doorbell to the start of a step, and from its last op to the host's noticing */
    double dram_busy_seconds; /* as in ingot_device_time */
    uint32_t steps;           /* that the device needed for the feeds; they are laid end to end */
    uint32_t n_workers;
    ingot_op_profile *ops; /* in the order they run; the last one sends the logits to the host */
    ingot_span *spans;     /* in no order */
    size_t n_ops, n_spans, span_capacity;
} ingot_profile;

/* As ingot_session_draw, and says where the time went. It allocates, and may run the feeds twice. */
INGOT_API ingot_status ingot_session_profile(ingot_session *session, const ingot_feed *feeds, size_t n_feeds,
                                             ingot_draw *draws, ingot_profile *profile, ingot_error *err);
INGOT_API void ingot_profile_free(ingot_profile *profile);

/* ---- Embedded device programs ---- */

typedef struct ingot_program_image {
    const char *source; /* the kernel's main source file */
    uint32_t processor; /* index within a core */
    const uint8_t *elf; /* the whole ELF file */
    size_t size;
} ingot_program_image;

typedef struct ingot_program {
    const char *name;
    const char *toolchain; /* the compiler and its version */
    const char *arguments; /* compile-time arguments */
    const ingot_program_image *images;
    size_t n_images;
    uint32_t processor_mask; /* bit i: processor i runs */
} ingot_program;

/* The programs compiled into the library, by index; NULL past the last. */
INGOT_API const ingot_program *ingot_program_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
