target_sources(ingot_objects PRIVATE
    access.c builtins.c chat.c evaluate.c execute.c format.c functions.c letters.c lexer.c list_filters.c list_methods.c
    loop.c macro.c operators.c parse_expressions.c parse_statements.c print.c request.c run.c runes.c string_builtins.c
    tojson.c value.c value_filters.c value_tests.c)
