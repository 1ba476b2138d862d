# The Hugging Face hub client. It belongs to the program, which keeps libcurl out of libingot.
pkg_check_modules(HUB_LIBRARIES REQUIRED IMPORTED_TARGET libcurl libcrypto jansson)
add_library(ingot_hub STATIC hub.c hub_cache.c hub_checksum.c hub_download.c hub_header.c hub_http.c hub_listing.c
            hub_progress.c hub_select.c hub_settings.c)
target_include_directories(ingot_hub PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ingot_hub PRIVATE ingot_support PkgConfig::HUB_LIBRARIES)
