/* `run` on a terminal: turn after turn, until Ctrl-D. */
#pragma once

#include "conversation.h"

ingot_status chat_hold(const struct options *options, const ingot_model *model, struct conversation *conversation,
                       ingot_error *err);
