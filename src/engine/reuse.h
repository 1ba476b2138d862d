/* Using again what the session's sequences hold of a prompt. */
#pragma once

#include "engine/session.h"

/* The sequence holds a start of `tokens`. If another holds more, it takes to sharing that one's whole blocks. */
void reuse_longest_prefix(ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens);

/* Empties the sequence without an answer that has been idle longest. False if all such are empty. */
bool reuse_evict(ingot_session *session);
