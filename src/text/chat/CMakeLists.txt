target_sources(ingot_objects PRIVATE chat.c)
