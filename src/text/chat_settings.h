/* What a Hugging Face folder says about chats, with the precedence that transformers gives its files. */
#pragma once

#include "format/settings.h"
#include "text/tokenizer.h"

/* `config` is the folder's tokenizer_config.json. The texts last as long as the arena and the config. */
ingot_status chat_settings_from_folder(struct arena *arena, const char *folder, const struct settings *config,
                                       struct chat_settings *chat, ingot_error *err);
