pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)

# Like the rest of the program, it sees only the public header.
add_library(ingot_server STATIC
    api/chance.c
    api/chat.c
    api/choices.c
    api/completions.c
    api/conversation.c
    api/errors.c
    api/field.c
    api/logprobs.c
    api/messages.c
    api/messages_request.c
    api/queries.c
    api/reply.c
    api/responses.c
    api/responses_request.c
    api/settings.c
    api/tools.c
    buffer.c
    compose.c
    fault.c
    generation/binding.c
    generation/call_formats.c
    generation/dialect.c
    generation/generation.c
    generation/loose_json.c
    generation/parameters.c
    generation/parser.c
    generation/prompt.c
    generation/stops.c
    generation/transcript.c
    http/body.c
    http/budget.c
    http/exchange.c
    http/guards.c
    http/http.c
    http/metrics.c
    http/relay.c
    http/routes.c
    http/watchdog.c
    request.c
    scheduler.c
)
target_include_directories(ingot_server PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ingot_server PUBLIC ingot_support PkgConfig::HTTP PkgConfig::LIBRARIES Threads::Threads m)

add_subdirectory(page)
target_link_libraries(ingot_server PRIVATE ingot_page)
