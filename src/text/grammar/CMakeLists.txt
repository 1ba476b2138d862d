target_sources(ingot_objects PRIVATE
    arrays.c automaton.c compiler.c cursor.c formats.c grammar.c heights.c keywords.c literals.c matcher.c number.c
    objects.c overlaps.c pattern.c quoted.c reader.c rules.c shapes.c)
