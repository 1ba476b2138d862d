/* A tiny Llama, written as either format into the working folder.
 *
 * A change is JSON, with ` for ", that is laid over the sound file's; null removes a key, and NULL changes nothing.
 * A tensor is [rows, columns, type], and every value in it is 2. */
#pragma once

#include "checks.h"
#include "model/model.h"

#define GGUF_PATH "model.gguf"
#define FOLDER_PATH "."

/* Each test runs in an empty folder of its own. */
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)
int enter_empty_folder(void **state);
int remove_folder(void **state);

void write_file(const char *path, const void *bytes, size_t length);
void write_json(const char *path, const char *json); /* with ` for " */

void write_gguf(const char *metadata_change, const char *tensors_change);

void write_folder(const char *config_change, const char *tensors_change);
void write_safetensors(const char *path, const char *tensors, const char *change);
void write_tokenizer(const char *change);

struct model *opened(const char *path);
void assert_open_refused(const char *path, ingot_status status, const char *words);
