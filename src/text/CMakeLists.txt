target_sources(ingot_objects PRIVATE
    added_tokens.c bpe.c chat_settings.c encoder.c merge_rules.c normalizer.c pretokenizer.c spelling.c tokenizer.c
    utf8_stream.c vocabulary_folder.c vocabulary_gguf.c vocabulary_json.c)
