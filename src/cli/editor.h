/* Messages typed at a terminal, with line editing, and a history that is never saved. */
#pragma once

#include "input.h"

struct editor;

/* Call it before any thread starts: it sets the locale. */
ingot_status editor_open(struct editor **editor, ingot_error *err);
void editor_close(struct editor *editor);

/* The next message that is not blank; an empty one at the end of the input. Ctrl-C starts the message again.
 * INGOT_BAD_FILE, after which there may be more, if the terminal sent something other than UTF-8. */
ingot_status editor_read(struct editor *editor, struct text *message, ingot_error *err);
