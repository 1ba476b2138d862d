/* tokenizer.json, as the tokenizers package writes it. */
#pragma once

#include "text/vocabulary.h"

/* Gives no token a role. `*bos` is the text of the token that the file puts before every text, or NULL. */
ingot_status vocabulary_from_json(struct arena *arena, const struct settings *file, struct vocabulary *vocabulary,
                                  const char **bos, ingot_error *err);
