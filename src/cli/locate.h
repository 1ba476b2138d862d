/* From the command line to an open model, by way of a download if MODEL names one, and on to a session. */
#pragma once

#include "options.h"

ingot_status open_named_model(const struct options *options, ingot_model **model, ingot_error *err);
ingot_status open_named_tokenizer(const struct options *options, ingot_tokenizer **tokenizer, ingot_error *err);

/* The one that --chat-template-file names, or else the tokeniser's own. */
ingot_status open_chat_template(const struct options *options, const ingot_tokenizer *tokenizer,
                                ingot_template **chat_template, ingot_error *err);

/* ingot_session_open, which also tells the user what they may not expect of the device. */
ingot_status open_session(const ingot_model *model, const ingot_session_options *room, ingot_session **session,
                          ingot_error *err);
