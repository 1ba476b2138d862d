/* What the fuzz targets share. A target is one function, which either libfuzzer.c or seeded.c drives. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/numeric.h"
#include "base/span.h"
#include "ingot.h"

/* Each target's own. True if the parser took the input: seeds must get that far, or fuzzing tests only refusals. */
bool fuzz(struct span input);

/* What a target may use for this one input. */
extern struct arena scratch;

#define EXPECT(condition)                                                            \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                 \
        }                                                                            \
    } while (0)

/* Whether a call into the library succeeded. If not, it must have said why in `reason`. */
#define TOOK(call) (reason = (ingot_error){0}, is_success(call))
extern ingot_error reason;
bool is_success(ingot_status status);

/* An input of several parts has a line of "@@" between them. This takes off the first, as an exact copy. */
struct span next_part(struct span *input);

struct span exact_copy(struct span text); /* with no spare byte, so that ASan sees a read past its end */
const char *terminated(struct span text);
bool is_utf8(struct span text);
bool is_json(struct span text);

static inline uint8_t byte_at(struct span text, size_t index)
{
    return index < text.length ? (uint8_t)text.bytes[index] : 0;
}

/* ---- Files ---- */

/* Of a file in a folder that lasts as long as the process; with "", of that folder. */
const char *path_of(const char *name);

/* Writes the next part as that file, or removes the file if the part is empty. */
void put_file(const char *name, struct span *input);

/* The same, from two parts: a header, and how many zeros follow it. So a model's weights take no room in its input. A
 * header of JSON gets its length put before it. */
void put_weights(const char *name, struct span *input);

/* ---- Using what has opened ---- */

/* With a token for each byte, and for some runs of JSON. */
const ingot_tokenizer *small_tokenizer(void);

/* It has only a description, with more tokens than any tokeniser here. */
const ingot_model *hollow_model(void);

void use_tokenizer(const ingot_tokenizer *tokenizer, struct span text);
bool open_and_use_model(const char *path);
