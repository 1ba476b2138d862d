target_sources(ingot_objects PRIVATE
    added_tokens.c bpe.c chat_settings.c pretokenizer.c tokenizer.c utf8_stream.c vocabulary_folder.c vocabulary_gguf.c)
